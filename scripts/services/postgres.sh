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

step "finding PgBouncer"
# Debian keeps it off an ordinary user's PATH, and conda-forge has none.
if ! TENON_TEST_PGBOUNCER=$(PATH=$PATH:/usr/sbin:$cache/pgbouncer command -v pgbouncer); then
  if ! command -v apt-get >/dev/null; then
    echo "error: install pgbouncer" >&2
    exit 1
  fi
  # Unpacked and not installed, which needs no root and starts no service.
  rm -rf "${cache:?}/pgbouncer"
  mkdir "$cache/pgbouncer"
  (
    cd "$cache/pgbouncer"
    apt-cache show pgbouncer >/dev/null 2>&1 || apt-get update --quiet
    apt-get install --simulate --no-install-recommends pgbouncer | awk '/^Inst/ { print $2 }' | xargs apt-get download --quiet
    for package in *.deb; do dpkg --extract "$package" .; done
    libraries=$(printf '%s:' "$PWD"/usr/lib/*-linux-*)
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "${libraries%:}" "$PWD/usr/sbin/pgbouncer" >pgbouncer
    chmod +x pgbouncer
  )
  TENON_TEST_PGBOUNCER=$cache/pgbouncer/pgbouncer
fi
export TENON_TEST_PGBOUNCER
