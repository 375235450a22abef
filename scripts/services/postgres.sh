# Sourced by scripts/test-services: PostgreSQL's programs. Each test starts a server of its own from
# them, on loopback, and as `nobody` if the tests are run by root.

step "finding PostgreSQL"
# Debian keeps them off the PATH.
postgres_initdb=$(printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort --version-sort | tail -n 1)
if [ ! -x "$postgres_initdb" ]; then
  if [ "$(id -u)" = 0 ]; then
    # `nobody` cannot reach root's own cache.
    cache=/var/cache/tenon-ci need initdb postgresql
  else
    need initdb postgresql
  fi
  postgres_initdb=$(readlink -f "$(command -v initdb)")
fi
export TENON_TEST_POSTGRES_BIN=${postgres_initdb%/*}
