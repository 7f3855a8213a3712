#!/bin/sh
# Installs the programs that the tests drive, where they are missing.
set -eu
has() { command -v "$1" >/dev/null 2>&1; }

missing=""
if [ "${STERLING_TEST_SERVERS:-}" = system ] || ! docker info >/dev/null 2>&1; then
  has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="postgresql"
  has redis-server || missing="$missing redis-server"
fi
has chromium || has chromium-browser || has google-chrome || missing="$missing chromium"

if [ -n "$missing" ]; then
  has apt-get || { echo "The tests need these programs on the PATH: $missing" >&2; exit 1; }
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
fi

# SeaweedFS is the S3 server. Debian has no package of it.
if ! has weed && [ ! -x .venv/tools/bin/weed ]; then
  for conda in micromamba mamba conda; do
    has $conda && $conda create -q -y -p "$PWD/.venv/tools" --override-channels -c conda-forge seaweedfs && exit 0
  done
  echo "The S3 tests will be skipped: they need SeaweedFS (weed), or conda to install it with." >&2
fi
