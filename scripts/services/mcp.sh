# Sourced by scripts/test-services: the MCP conformance suite and reference servers.

step "installing the MCP conformance suite and reference servers"
mcp_node=$(command -v node || true)
if [ -z "$mcp_node" ] || ! "$mcp_node" -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)'; then
  # `need` would settle for the older one on the PATH.
  mcp_node=$cache/node22/bin/node
  if [ ! -x "$mcp_node" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "error: install Node.js 22, or micromamba so that it can be installed for you" >&2
      exit 1
    fi
    rm -rf "${cache:?}/node22"
    micromamba create --yes --quiet --prefix "$cache/node22" --channel conda-forge 'nodejs=22'
  fi
fi
mcp_packages=(
  conformance@npm:@modelcontextprotocol/conformance@0.1.16
  conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12
  @modelcontextprotocol/server-everything@2026.8.31
  @modelcontextprotocol/server-filesystem@2026.8.31
)
if [ "$(cat "$cache/mcp-npm/installed" 2>/dev/null)" != "${mcp_packages[*]}" ]; then
  rm -rf "${cache:?}/mcp-npm"
  mkdir -p "$cache/mcp-npm"
  PATH=${mcp_node%/*}:$PATH npm install --prefix "$cache/mcp-npm" --cache "$cache/npm" \
    --save-exact --ignore-scripts --no-audit --no-fund --loglevel error "${mcp_packages[@]}"
  echo "${mcp_packages[*]}" >"$cache/mcp-npm/installed"
fi
export TENON_TEST_NODE=$mcp_node TENON_TEST_MCP_MODULES=$cache/mcp-npm/node_modules
