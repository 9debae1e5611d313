#!/usr/bin/env bash
# Puts helm in bin/. It downloads Helm from conda-forge if micromamba is installed. Otherwise it builds the version that
# go.mod requires.
source "$(dirname "$0")/lib.sh"

CONDA_HELM=4.2.0

dir=$CACHE/helm/conda-$CONDA_HELM
if ! { command -v micromamba >/dev/null && conda_install "$dir" kubernetes-helm="$CONDA_HELM"; }; then
  version=$(go list -m -f '{{.Version}}' helm.sh/helm/v4)
  dir=$CACHE/helm/source-$version
  if [[ ! -e $dir/bin/helm ]]; then
    echo "Building Helm $version. This takes a few minutes, and is needed only once."
    with_progress env GOBIN="$dir/bin" go install "helm.sh/helm/v4/cmd/helm@$version"
  fi
fi
install_to_bin "$dir/bin/helm"
