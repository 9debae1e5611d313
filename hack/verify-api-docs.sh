#!/usr/bin/env bash
# Fails if the API reference is out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
hack/update-api-docs.sh "$fresh"

if ! diff -ru docs/api "$fresh"; then
  echo "The API reference is out of date: run make generate" >&2
  exit 1
fi
