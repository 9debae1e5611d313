#!/usr/bin/env bash
# Usage: build-image.sh VERSION NAME:TAG ARCH
# Writes the image of artifacts/Dockerfile to dist/convoy-image.tar. It trusts the authorities in $CA_BUNDLE, or else
# those that this machine does.
source "$(dirname "$0")/lib.sh"
version=$1 name=$2 arch=$3

if [[ -z ${CA_BUNDLE:-} ]]; then
  for CA_BUNDLE in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
    [[ ! -e $CA_BUNDLE ]] || break
  done
fi

servers=()
for program in ./cmd/convoy-*; do
  [[ $program == */convoy-sandbox ]] || servers+=("$program")
done
build_for "linux/$arch" "$version" "$CACHE/image/$arch" "${servers[@]}"

mkdir -p dist
pack image dist/convoy-image.tar "$name" "$arch" "$CA_BUNDLE" "$CACHE/image/$arch"
echo "Wrote $name for linux/$arch to dist/convoy-image.tar"
