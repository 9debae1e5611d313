#!/usr/bin/env bash
# Fails if a module is not tidy.
source "$(dirname "$0")/lib.sh"

for module in . hack/tools/*; do
  if ! go -C "$module" mod tidy -diff; then
    echo "Run: go -C $module mod tidy" >&2
    exit 1
  fi
done
