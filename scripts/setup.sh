# shellcheck shell=bash
# Finds or installs each tool that ./dev needs. What it installs lives in one cache folder,
# which outlives a checkout, except system packages and node_modules.

CACHE=${TEMARIO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/temario}
WASM=wasm32-unknown-unknown
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$CACHE/target}
export TEMARIO=$CARGO_TARGET_DIR/release/temario
export TEMARIO_DATA=${TEMARIO_DATA:-$(dirname "$ROOT")/shared/data}

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2 && exit 1; }
has() { command -v "$1" >/dev/null; }
has_data() { [[ -f $TEMARIO_DATA/camara/test.jsonl.gz ]]; }
need_data() { has_data || die "this needs the Chamber's bills in $TEMARIO_DATA (see docs/development.md)"; }

# conda_install NAME PACKAGE...: once, into the cache.
conda_install() {
  local prefix=$CACHE/$1
  shift
  [[ ! -f $prefix/.installed ]] || return 0
  say "Installing $* into $prefix"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  touch "$prefix/.installed"
}

apt_install() {
  has apt-get || die "please install $*"
  local sudo=()
  [[ $EUID == 0 ]] || sudo=(sudo)
  say "Installing $* with apt"
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need_program COMMAND CONDA_PACKAGE DEBIAN_PACKAGE
need_program() {
  if has "$1"; then
    return
  elif has micromamba; then
    conda_install "tools/$1" "$2"
    PATH=$CACHE/tools/$1/bin:$PATH
  else
    apt_install "$3"
  fi
}

rust_is_recent() { has rustc && (($(rustc --version | cut -d. -f2) >= 100)); }

need_rust() {
  if ! rust_is_recent; then
    has rustup || die "install Rust 1.100 or later (https://rustup.rs), and run this again"
    export RUSTUP_TOOLCHAIN=1.100
    rustup toolchain install "$RUSTUP_TOOLCHAIN" >&2
  fi
  if [[ ! -d $(rustc --print target-libdir --target "$WASM") ]]; then
    has rustup || die "install Rust's $WASM target, and run this again"
    say "Adding Rust's WebAssembly target"
    rustup target add "$WASM" >&2
  fi
  has cc || apt_install build-essential
  claim_target_folder
}

# Checkouts share the target folder, and cargo goes by file times, so it could take another
# checkout's build for this one's.
claim_target_folder() {
  local record=$CARGO_TARGET_DIR/last-checkout
  [[ ! -f $record || $(<"$record") != "$ROOT" ]] || return 0
  mkdir -p "$CARGO_TARGET_DIR"
  find "$ROOT"/{shared,trainer,web,tests} -name '*.rs' -exec touch {} +
  echo "$ROOT" >"$record"
}

forget_checkout() { rm -f "$CARGO_TARGET_DIR/last-checkout"; }

# need_node [FOLDER]: Node.js and the packages of that folder's package-lock.json.
need_node() {
  local folder=$ROOT/${1:-.}
  if ! has npm || (($(node --print 'parseInt(process.versions.node)') < 26)); then
    has micromamba || die "install Node.js 26 or later (https://nodejs.org), and run this again"
    conda_install tools/node 'nodejs>=26'
    PATH=$CACHE/tools/node/bin:$PATH
  fi
  if [[ ! $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]]; then
    say "Installing npm packages"
    (cd "$folder" && npm ci --silent --ignore-scripts --no-audit --no-fund >&2)
  fi
}

# need_python NAME: sets PYTHON to an environment with scripts/NAME.txt installed.
need_python() {
  local requirements=$ROOT/scripts/$1.txt environment=$CACHE/python-$1
  PYTHON=$environment/bin/python
  if ! cmp -s "$requirements" "$environment/installed.txt" || [[ ! -x $PYTHON ]]; then
    need_program python3 python python3
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    say "Installing Python packages ($1) into $environment"
    python3 -m venv "$environment"
    "$PYTHON" -m pip install --quiet --requirement "$requirements" >&2
    cp "$requirements" "$environment/installed.txt"
  fi
}

need_chromium() {
  [[ -n ${CHROMIUM:-} ]] || has chromium || has chromium-browser || has google-chrome || apt_install chromium
}

need_firefox() {
  [[ -n ${FIREFOX:-} ]] || has firefox || has firefox-esr || apt_install firefox-esr
}

# On Linux the tests run Vulkan in software, unless VK_ICD_FILENAMES names a real driver.
# conda-forge's lavapipe comes first because Debian 12's crashes.
need_vulkan() {
  [[ $(uname) == Linux && -z ${VK_ICD_FILENAMES:-} ]] || return 0
  # The tests' shaders run on tiny shapes, so lavapipe's time goes into optimizing them.
  export GALLIVM_PERF=nopt
  PATH=$PATH:/sbin ldconfig -p | grep -F libvulkan.so.1 >/dev/null || apt_install libvulkan1
  if has micromamba; then
    conda_install lavapipe mesa-lavapipe
    VK_ICD_FILENAMES=$CACHE/lavapipe/share/vulkan/icd.d/lvp_icd.$(uname -m).json
    export VK_ICD_FILENAMES
  elif ! compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null; then
    apt_install mesa-vulkan-drivers
  fi
}
