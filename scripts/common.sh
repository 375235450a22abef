# Shared by .ci/run and scripts/test-services.

# Builds, tools and downloads are kept outside the clone, so that a fresh one reuses them.
cache=${TENON_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tenon-ci}
mkdir -p "$cache"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

# Puts the program $1 on the PATH, installing the conda-forge package $2 if it is missing.
need() {
  command -v "$1" >/dev/null && return
  if [ ! -x "$cache/$1/bin/$1" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "error: install $1, or micromamba so that it can be installed for you" >&2
      exit 1
    fi
    rm -rf "${cache:?}/$1"
    micromamba create --yes --quiet --prefix "$cache/$1" --channel conda-forge "$2"
  fi
  PATH=$PATH:$cache/$1/bin
}
