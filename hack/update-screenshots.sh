#!/usr/bin/env bash
# Takes a picture of every screen of the web page, in .cache/screenshots, and copies those that the manual shows to docs/images.
# It needs chromium, and a machine on which the sandbox can run containers.
source "$(dirname "$0")/lib.sh"

dir=$CACHE/screenshots
rm -rf "$dir"
mkdir -p "$dir" docs/images
go test -count=1 -v ./pkg/internal/dev/e2e/web -run TestWithContainers/every -args -screenshots="$dir"
for picture in overview-light timeline-light approvals-light fleet-dark; do
  cp "$dir/$picture-top.png" "docs/images/${picture%-*}.png"
done
