#!/bin/sh
if [ ! -x bin/guard ]; then
  echo "it is not built: run \`cargo extension\` in $PWD" >&2
  exit 1
fi
exec bin/guard
