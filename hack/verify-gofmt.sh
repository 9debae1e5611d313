#!/usr/bin/env bash
# Fails if a Go file is not formatted.
source "$(dirname "$0")/lib.sh"

unformatted=$("$(go env GOROOT)/bin/gofmt" -s -l cmd pkg)
if [[ -n $unformatted ]]; then
  printf 'Run gofmt -s -w on:\n%s\n' "$unformatted" >&2
  exit 1
fi
