# shellcheck shell=bash
# Prints the table in docs/evaluation.md. Finished stages are kept, so it resumes. Sourced by ./dev.

folder=$CARGO_TARGET_DIR/ablation
mkdir -p "$folder"
for name in train unlabelled; do
  gzip -dc "$TEMARIO_DATA/camara/$name.jsonl.gz" | awk 'NR % 9 == 0' >"$folder/$name.jsonl"
done

# row NAME SETTING...
row() {
  local name=$1 options=() setting
  shift
  for setting; do options+=(--set "$setting"); done
  [[ $* != *texts.* ]] || options+=(--unlabelled "$folder/unlabelled.jsonl")
  say "$name"
  "$TEMARIO" train "$folder/train.jsonl" --recipe recipes/ablation.toml --stages "$folder/stages" \
    --output "$folder/model" ${options[@]+"${options[@]}"} 2>"$folder/log" || die "$(cat "$folder/log")"
  awk -v name="$name" '
    sub(/^  validation, /, "") { value = $NF; sub(/ [^ ]*$/, ""); score[$0] = value }
    function both(view) { return sprintf("%.1f / %.1f", score[view ": weighted F1"], score[view ": macro F1"]) }
    END {
      printf "| %s | %.1f | %s | %s | %s | %.3f |\n", name, score["encoder alone: weighted F1"], both("summary"),
        both("with type and year"), both("with keywords too"), score["all views: calibration error"] / 100
    }' "$folder/log"
}

bills='types=["PL","PLP","PEC","RIC","INC","PDL","PDC"]'
echo "| Recipe | Encoder alone | Summary | + type and year | + keywords | Calibration error |"
echo "|---|---|---|---|---|---|"
row "Fine-tuning, threshold 0.5" ngrams.weights=0 decision.calibrate=false decision.threshold=0.5
row "+ calibration and thresholds" ngrams.weights=0
row "+ n-grams (the base of the rows below)"
row "no new words" encoder.new_words=0
row "dropout 0.1, twice the rate" training.dropout=0.1 training.learning_rate=4e-4
row "token dropout 0.15, twice the rate" training.token_dropout=0.15 training.learning_rate=4e-4
row "adaptation on 12,000 texts" adaptation.texts.at_most=12000 adaptation.learning_rate=3e-4
row "oversampling" training.balance=oversample
row "undersampling" training.balance=undersample
row "loss weights" training.balance=weight
row "an epoch of UDA" "uda.texts.$bills" uda.texts.at_most=8000
row "an epoch of distillation from itself" "distillation.texts.$bills" distillation.texts.at_most=8000 distillation.epochs=1
row "distillation from the n-grams, with no fine-tuning" training.epochs=0 'distillation.teachers=["ngrams"]' \
  "distillation.texts.$bills" distillation.texts.at_most=8000 distillation.epochs=1
