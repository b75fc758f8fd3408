# shellcheck shell=bash
# Packs what a GPU machine with no network needs to time training beside PyTorch. Sourced by ./dev.

need_program xz xz xz-utils
need_program strip binutils binutils
folder=$CARGO_TARGET_DIR/temario-gpu-bench
rm -rf "$folder"
mkdir "$folder"
say "Building the command without its page, and with a one-layer model, to keep the bundle small"
"$TEMARIO" train "$TEMARIO_DATA/camara/train.jsonl.gz" --layers 1 --max-steps 1 --device cpu --output "$folder.temario" \
  --set encoder.new_words=7000 --set ngrams.weights=0 --set training.validation_share=0.0
TEMARIO_MODEL=$folder.temario TEMARIO_PAGE=no build
strip -o "$folder/temario" "$TEMARIO"
cp bench/{gpu,harness,torch_peer}.py "$folder"
gzip -dc "$TEMARIO_DATA/camara/train.jsonl.gz" | awk 'NR % 50 == 0' >"$folder/bills.jsonl"
say "Compressing"
tar -C "$CARGO_TARGET_DIR" -c temario-gpu-bench | xz --threads=0 --x86 --lzma2=preset=6,dict=64MiB >"$folder.tar.xz"
bytes=$(wc -c <"$folder.tar.xz")
((bytes < 30000000)) || die "the bundle is $bytes bytes, over 30 MB"
say "$((bytes / 1000000)) MB. There: tar -xf temario-gpu-bench.tar.xz && python3 temario-gpu-bench/gpu.py"
echo "$folder.tar.xz"
