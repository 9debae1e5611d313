#!/usr/bin/env bash
# Fails if the generated code is out of date. It regenerates the code in a temporary copy, and does not modify the
# repository.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R go.mod go.sum hack pkg "$copy"
"$copy/hack/update-codegen.sh"

if ! diff -ru pkg "$copy/pkg"; then
  echo "The generated code is out of date: run make generate" >&2
  exit 1
fi
