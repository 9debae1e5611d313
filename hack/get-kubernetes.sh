#!/usr/bin/env bash
# Puts the Kubernetes programs in bin/. It copies them from $KUBE_BIN_DIR if that variable is set, or downloads them
# from conda-forge if micromamba is installed. Otherwise it builds the version that hack/tools/kubernetes requires.
source "$(dirname "$0")/lib.sh"

CONDA_KUBERNETES=1.34.3
CONDA_COREDNS=1.8.4

required=(kube-apiserver kube-controller-manager kubectl)
for_node=(kube-scheduler kubelet kube-proxy)

from_conda() {
  command -v micromamba >/dev/null || return 1
  local dir=$CACHE/kubernetes/conda-$CONDA_KUBERNETES packages=(kubernetes-{server,client}="$CONDA_KUBERNETES")
  if can_run_node; then
    packages+=(kubernetes-node="$CONDA_KUBERNETES")
  fi
  conda_install "$dir" "${packages[@]}" && source_dir=$dir/bin
}

from_source() {
  local module=hack/tools/kubernetes programs=("${required[@]}") version major minor
  version=$(go -C $module list -m -f '{{.Version}}' k8s.io/kubernetes)
  source_dir=$CACHE/kubernetes/source-$version
  [[ ! -e $source_dir/.complete ]] || return 0
  if can_run_node; then
    programs+=("${for_node[@]}")
  fi

  # Without these linker flags, the programs report the version v0.0.0, which fails the kubeVersion check of charts.
  IFS=. read -r major minor _ <<<"${version#v}"
  local package ldflags="-s -w"
  for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
    ldflags+=" -X $package.gitVersion=$version -X $package.gitMajor=$major -X $package.gitMinor=$minor"
  done
  echo "Building Kubernetes $version. This takes 10 minutes or more on two cores, and is needed only once."
  echo "To skip the build, install micromamba, or set KUBE_BIN_DIR to a directory that contains ${required[*]}."
  with_progress go -C $module build -o "$source_dir/" -ldflags "$ldflags" "${programs[@]/#/k8s.io/kubernetes/cmd/}"
  touch "$source_dir/.complete"
}

# install_optional FILE installs a program if the file exists. Otherwise it removes the program from bin/, so that no
# copy from a different Kubernetes build is left there.
install_optional() {
  if [[ -e $1 ]]; then
    install_to_bin "$1"
  else
    rm -f "$BIN/${1##*/}"
  fi
}

source_dir=${KUBE_BIN_DIR:-}
if [[ -z $source_dir ]] && ! from_conda; then
  from_source
fi
for program in "${required[@]}"; do
  if [[ ! -x $source_dir/$program ]]; then
    echo "$source_dir does not contain the executable $program" >&2
    exit 1
  fi
  install_to_bin "$source_dir/$program"
done
for program in "${for_node[@]}"; do
  install_optional "$source_dir/$program"
done

coredns=$source_dir/coredns
if [[ ! -e $coredns ]] && can_run_node && command -v micromamba >/dev/null; then
  coredns=$CACHE/coredns-$CONDA_COREDNS/bin/coredns
  conda_install "${coredns%/bin/*}" coredns="$CONDA_COREDNS" || echo "Could not download CoreDNS, so the sandbox will have no cluster DNS"
fi
install_optional "$coredns"
