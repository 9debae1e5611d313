#!/usr/bin/env bash
# Creates new test keys, and encrypts the test files for them. It needs sops, age-keygen and gpg.
# The keys protect nothing. Each FILE.plain is what "sops decrypt FILE" prints.
set -euo pipefail
cd "$(dirname "$0")"

GNUPGHOME=$(mktemp -d)
export GNUPGHOME SOPS_AGE_KEY_FILE=$PWD/test.agekey SOPS_DISABLE_VERSION_CHECK=1
trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT

rm -f test.agekey other.agekey
age-keygen -o test.agekey
age-keygen -o other.agekey
age=$(age-keygen -y test.agekey)
gpg --batch --passphrase '' --quick-generate-key test future-default default never
gpg --armor --export-secret-keys test >test.asc
pgp=$(gpg --with-colons --list-keys test | awk -F: '/^fpr/ { print $10; exit }')
gpg --batch --pinentry-mode loopback --passphrase locked --quick-generate-key locked future-default default never
gpg --batch --pinentry-mode loopback --passphrase locked --armor --export-secret-keys locked >locked.asc

# encrypt FILE FLAGS... encrypts its standard input.
encrypt() {
  cat >"$1"
  sops encrypt --in-place "${@:2}" "$1"
  sops decrypt "$1" >"$1.plain"
}

marker=m4rker7Qzs3cret
secret="apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  password: $marker"
only_data=(--encrypted-regex '^(data|stringData)$')

encrypt secret.yaml --age "$age" "${only_data[@]}" <<<"$secret"
encrypt pgp.yaml --pgp "$pgp" "${only_data[@]}" <<<"$secret"
echo "creation_rules: [{key_groups: [{age: [$age]}, {pgp: [$pgp]}]}]" >"$GNUPGHOME/groups.yaml"
SOPS_CONFIG=$GNUPGHOME/groups.yaml encrypt groups.yaml <<<"$secret"
echo "creation_rules: [{age: $age, encrypted_comment_regex: 'sops:enc', mac_only_encrypted: true}]" >"$GNUPGHOME/comments.yaml"
SOPS_CONFIG=$GNUPGHOME/comments.yaml encrypt comments.yaml <<<"${secret/  password/$'  # sops:enc\n  password'}"
encrypt two.yaml --age "$age" <<<"$secret
---
# A comment.
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {enabled: 'yes', port: '5432'}, immutable: true}"
encrypt secret.json --age "$age" <<<"{\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"db\"}, \"stringData\": {\"password\": \"$marker\"}}"
encrypt operator.yaml --age "$age" --encrypted-suffix Templates <<<"{apiVersion: isindir.github.com/v1alpha3, kind: SopsSecret, metadata: {name: db},
  spec: {secretTemplates: [{name: db, stringData: {password: $marker}}]}}"
encrypt app.env --age "$age" <<<"password=$marker"
encrypt app.ini --age "$age" <<<"[db]
password = $marker"
encrypt values.yaml --age "$age" <<<"password: $marker"
encrypt rotated.yaml --age "$age" <<<"password: r0tated9Kpvalue"
encrypt values.txt --age "$age" <<<"password: $marker"
