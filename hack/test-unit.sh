#!/usr/bin/env bash
# Runs every test that needs no cluster, with the race detector. Arguments are passed on to go test.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(-race)
export CGO_ENABLED=1
if ! command -v "$(go env CC)" >/dev/null; then
  echo "The race detector needs a C compiler, and none is installed. Running the unit tests without it." >&2
  flags=()
  CGO_ENABLED=0
fi

go list ./... | grep -v /pkg/internal/dev/e2e | xargs go test ${flags[@]+"${flags[@]}"} "$@"
