#!/bin/sh
# Usage: publish.sh DIR
# Writes a Helm chart repository to DIR, with three versions of the chart in this directory. docs/getting-started.md uses it.
# It does the work of "helm package" and "helm repo index" with tar, so that Helm does not have to be installed.
set -eu
dir=${1:?give the directory to write the chart repository to}
chart=$(dirname "$0")/chart

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$chart" "$work/hello"
mkdir -p "$dir"

printf 'apiVersion: v1\nentries:\n  hello:\n' >"$work/index.yaml"
for version in 1.0.0 1.1.0 2.0.0; do
  sed "s/^version: .*/version: $version/" "$chart/Chart.yaml" >"$work/hello/Chart.yaml"
  # Without COPYFILE_DISABLE, the tar of macOS adds files of metadata, which Helm would read as templates.
  COPYFILE_DISABLE=1 tar -czf "$dir/hello-$version.tgz" -C "$work" hello
  echo "    - {apiVersion: v2, name: hello, version: $version, urls: [hello-$version.tgz]}" >>"$work/index.yaml"
  echo "Wrote hello-$version.tgz"
done
mv "$work/index.yaml" "$dir"
echo "Wrote index.yaml"
