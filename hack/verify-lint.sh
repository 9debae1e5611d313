#!/usr/bin/env bash
# Usage: verify-lint.sh [PACKAGE...]
# Runs the version of golangci-lint that hack/tools/golangci-lint requires. By default, it checks all packages.
source "$(dirname "$0")/lib.sh"

linter=$CACHE/golangci-lint
if [[ ! -e $linter ]]; then
  echo "Building golangci-lint. This takes a few minutes, and is needed only once."
fi
with_progress go -C hack/tools/golangci-lint build -o "$linter" github.com/golangci/golangci-lint/v2/cmd/golangci-lint

GOLANGCI_LINT_CACHE=$CACHE/lint with_progress "$linter" run "$@"
