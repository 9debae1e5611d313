#!/usr/bin/env bash
# Usage: build-dist.sh VERSION 'SERVER_PLATFORM...' 'PLUGIN_PLATFORM...' [DIR]
# Writes the release archives and SHA256SUMS to DIR (default dist/). The archive for a server platform contains all
# programs and the chart. The archive for a plugin platform contains only the kubectl plugin.
source "$(dirname "$0")/lib.sh"
version=${1:-unknown} output=${4:-dist}

work=$(mktemp -d "$CACHE/dist.XXXXXX")
trap 'rm -rf "$work"' EXIT

for platform in $2; do
  echo "Building the programs for $platform"
  dir=$work/convoy_${version}_${platform/\//_}
  build_for "$platform" "$version" "$dir/bin" ./cmd/...
  mkdir "$dir/artifacts"
  cp -R artifacts/{chart,examples} "$dir/artifacts"
  cp -R README.md docs "$dir"
done
for platform in $3; do
  echo "Building the plugin for $platform"
  build_for "$platform" "$version" "$work/kubectl-convoy_${version}_${platform/\//_}" ./cmd/kubectl-convoy
done

mkdir -p "$output"
pack archives "$output" "$work"/*
cat "$output/SHA256SUMS"
