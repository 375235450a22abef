# Sourced by scripts/test-services, after mcp.sh has found Node.js 22: a client of the Agent Client Protocol.

step "installing acpx"
acpx_package=acpx@0.19.1
if [ "$(cat "$cache/acpx/installed" 2>/dev/null)" != "$acpx_package" ]; then
  rm -rf "${cache:?}/acpx"
  mkdir -p "$cache/acpx"
  PATH=${TENON_TEST_NODE%/*}:$PATH npm install --prefix "$cache/acpx" --cache "$cache/npm" \
    --save-exact --ignore-scripts --no-audit --no-fund --loglevel error "$acpx_package"
  echo "$acpx_package" >"$cache/acpx/installed"
fi
export TENON_TEST_ACPX=$cache/acpx/node_modules/.bin/acpx
