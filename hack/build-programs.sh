#!/usr/bin/env bash
# Usage: build-programs.sh [VERSION]
# Builds each program under cmd/ into bin/.
source "$(dirname "$0")/lib.sh"

built=$CACHE/programs
if [[ ! -d $built ]]; then
  echo "Building convoy. If Go's caches are empty, this takes about 7 minutes on two cores."
fi
with_progress go build -o "$built/" -ldflags "$(version_flag "${1:-}")" ./cmd/...

for source in cmd/*; do
  install_to_bin "$built/${source##*/}"
done

# kubectl runs a program with this name to get shell completions for the plugin.
ln -sf kubectl-convoy "$BIN/kubectl_complete-convoy"
