#!/usr/bin/env bash
# Usage: update-api-docs.sh [DIR]
# Regenerates the API reference in DIR (default docs/api). It reads the OpenAPI definitions, so run update-codegen.sh
# first.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

dir=${1:-docs/api}
mkdir -p "$dir"
rm -f "$dir"/*.md
go run ./pkg/internal/dev/apidoc "$dir"
