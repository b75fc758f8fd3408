# shellcheck shell=bash
# What is too slow for `./dev test`. Sourced by ./dev.

check_install() {
  SCRATCH=$(mktemp -d)
  trap 'rm -rf "$SCRATCH"' EXIT
  say "Trying the release archive"
  tar -xzf "$(./dev package | tail -n 1)" -C "$SCRATCH" --strip-components 1
  scripts/try-install.sh "$SCRATCH/temario"

  say "Installing the last commit with cargo, as a user would"
  # Otherwise cargo would install this checkout's build as the commit's.
  cargo clean --release --package temario --package temario-shared
  forget_checkout
  cargo install --locked --git "file://$ROOT" --root "$SCRATCH" temario
  scripts/try-install.sh "$SCRATCH/bin/temario"
}

check_full_size() {
  need_data
  TEMARIO_PAGE=yes build
  need_vulkan
  need_python peers
  say "Checking tuned GPU products, exported encoders, the study's recipes, and full-size encoders and tables"
  PYTHON=$PYTHON cargo test --release --locked --test command -- --ignored --nocapture --test-threads=1 release_check
  say "Fuzzing for longer"
  TEMARIO_FUZZ_SCALE=30 cargo test --release --locked --test fuzz
}

need_rust
case ${1:-} in
  "") check_full_size; check_install ;;
  full-size) check_full_size ;;
  install) check_install ;;
  *) die "the halves are install and full-size" ;;
esac
say "The release checks passed${1:+: $1}"
