#!/usr/bin/env bash
# Usage: fuzz.sh DURATION
# Runs the fuzz targets one after the other, because go test can fuzz only one target at a time.
source "$(dirname "$0")/lib.sh"

failed=0
while IFS=: read -r file declaration; do
  go test "./$(dirname "$file")" -run '^$' -fuzz "^${declaration#func }\$" -fuzztime "$1" || failed=1
done < <(grep -rEo --include='*_test.go' '^func Fuzz\w+' pkg)
exit $failed
