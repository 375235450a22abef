#!/usr/bin/env bash
# The web console's checks.
#   console.sh lint             ESLint and tsc
#   console.sh test [PATTERN]   the browser tests, against the program with its embedded bundle
#   console.sh screenshots      pictures of every page
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/common.sh
need node 'nodejs=22'
task=${1:-test}

if [ "$task" != lint ]; then
  source scripts/services/web.sh
  if [ -z "${TENON_TEST_PROGRAM:-}" ]; then
    step "building the program"
    # As the other tests build it, so that nothing is compiled twice.
    cargo test --workspace --tests --no-run --quiet
    TENON_TEST_PROGRAM=$(cd "$CARGO_TARGET_DIR" && pwd)/debug/tenon
  fi
  export TENON_TEST_PROGRAM TENON_TEST_REPOSITORY=$PWD
fi

# In a copy, since packages among the sources would make cargo build the server again.
sources=$PWD/crates/server/console
mkdir -p "$cache/console"
cd "$cache/console"
find . -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} +
tar -C "$sources" --exclude node_modules --exclude dist --exclude test-results -cf - . | tar -xf -
if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci --loglevel error
  cp package-lock.json node_modules/.installed
fi

case $task in
lint)
  npm run --silent lint
  npm run --silent check
  ;;
test)
  step "browser tests (a failure leaves a picture in $PWD/test-results)"
  node --test --test-concurrency=1 --test-reporter=spec ${2:+"--test-name-pattern=$2"} e2e/*.test.mjs
  ;;
screenshots)
  npm run --silent screenshots
  echo "$PWD/test-results/screenshots"
  ;;
*)
  echo "error: expected lint, test or screenshots, not $task" >&2
  exit 2
  ;;
esac
