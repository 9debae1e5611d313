#!/usr/bin/env bash
# Puts helm in bin/: from conda-forge if micromamba is installed, else built from the version that go.mod requires.
source "$(dirname "$0")/lib.sh"

CONDA_HELM=4.2.0

dir=$CACHE/helm/conda-$CONDA_HELM
if ! { command -v micromamba >/dev/null && conda_install "$dir" kubernetes-helm="$CONDA_HELM"; }; then
  version=$(go list -m -f '{{.Version}}' helm.sh/helm/v4)
  dir=$CACHE/helm/source-$version
  if [[ ! -e $dir/bin/helm ]]; then
    echo "Building Helm $version, once. This takes a few minutes."
    with_progress env GOBIN="$dir/bin" go install "helm.sh/helm/v4/cmd/helm@$version"
  fi
fi
publish "$dir/bin/helm"
