#!/usr/bin/env bash
# Usage: test-dist.sh VERSION
# Installs the programs outside the repository in the two ways that users do, from an archive and with go install. Then
# it runs the demo with each installation.
source "$(dirname "$0")/lib.sh"
version=${1:-unknown}

work=$(mktemp -d "${TMPDIR:-/tmp}/convoy-dist.XXXXXX")
trap 'rm -rf "$work"' EXIT

# test_installation DIR VERSION checks the version that each program in DIR/bin reports, and runs the demo with them.
test_installation() {
  local program reported
  for program in "$1"/bin/*; do
    case $program in
    */kubectl-convoy) reported=$("$program" version) ;;
    *) reported=$("$program" --version) ;;
    esac
    echo "$reported"
    if [[ $reported != *"$2" ]]; then
      echo "${program##*/} should report the version $2" >&2
      return 1
    fi
  done
  ln -s "$BIN"/{kube-apiserver,kube-controller-manager,kubectl} "$1/bin"
  mkdir "$1/hack"
  cp hack/demo.sh "$1/hack"
  "$1/hack/demo.sh" --node=simulated
}

echo "== From an archive"
hack/build-dist.sh "$version" "$(go env GOHOSTOS)/$(go env GOHOSTARCH)" '' "$work"
(cd "$work" && shasum -a 256 --check SHA256SUMS && tar -xzf convoy_*.tar.gz)
test_installation "$work"/convoy_*/ "$version"

echo "== From go install"
module=$(go list -m)
commit=$(git rev-parse HEAD)
git init --quiet --bare --initial-branch=main "$work/convoy.git"
git push --quiet "$work/convoy.git" "$commit:refs/heads/main"
cd "$work"
# Go fetches the module with Git. Redirect Git to the local copy of the repository.
export GOPRIVATE=$module GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0=url.file://$work/convoy.git.insteadOf GIT_CONFIG_VALUE_0=https://$module
with_progress env GOBIN="$work/installed/bin" go install "$module/cmd/...@$commit"
installed=$(go list -m -f '{{.Version}}' "$module@$commit")
cd "$OLDPWD"
git archive "$commit" artifacts | tar -x -C "$work/installed"
test_installation "$work/installed" "$installed"
