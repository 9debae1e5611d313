#!/usr/bin/env bash
# Usage: verify-lint.sh [PACKAGE...]
# Runs the golangci-lint that hack/tools/golangci-lint requires, on all code by default.
source "$(dirname "$0")/lib.sh"

linter=$CACHE/golangci-lint
if [[ ! -e $linter ]]; then
  echo "Building golangci-lint, once. This takes a few minutes."
fi
with_progress go -C hack/tools/golangci-lint build -o "$linter" github.com/golangci/golangci-lint/v2/cmd/golangci-lint

GOLANGCI_LINT_CACHE=$CACHE/lint with_progress "$linter" run "$@"
