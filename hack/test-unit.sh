#!/usr/bin/env bash
# Runs the tests that need no cluster, with the race detector. With -short, the few tests that compute for a long time skip
# themselves; make test runs those without the race detector. Arguments are passed on to go test.
set -euo pipefail
cd "$(dirname "$0")/.."

flags=(-race)
# By default, each test program sleeps for a second before it exits.
export CGO_ENABLED=1 GORACE=atexit_sleep_ms=0
if ! command -v "$(go env CC)" >/dev/null; then
  echo "The race detector needs a C compiler, and none is installed. Running the unit tests without it." >&2
  flags=()
  CGO_ENABLED=0
fi

go list ./... | grep -v /pkg/internal/dev/e2e | xargs go test -short ${flags[@]+"${flags[@]}"} "$@"
