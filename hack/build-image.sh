#!/usr/bin/env bash
# Usage: build-image.sh VERSION NAME:TAG ARCH
# Builds the image that artifacts/Dockerfile describes, without Docker, and writes it to dist/convoy-image.tar. The
# image trusts the CAs in the file $CA_BUNDLE. By default, it trusts the same CAs as this machine.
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
