#!/usr/bin/env bash
# Puts the Kubernetes programs in bin/: from $KUBE_BIN_DIR if that is set, else from conda-forge if micromamba is
# installed, else built from the version that hack/tools/kubernetes requires.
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

  # Without this the programs call themselves v0.0.0, which charts refuse.
  IFS=. read -r major minor _ <<<"${version#v}"
  local package ldflags="-s -w"
  for package in k8s.io/component-base/version k8s.io/client-go/pkg/version; do
    ldflags+=" -X $package.gitVersion=$version -X $package.gitMajor=$major -X $package.gitMinor=$minor"
  done
  echo "Building Kubernetes $version, once. This takes 10 minutes or more on two cores."
  echo "To skip it, install micromamba, or set KUBE_BIN_DIR to a directory that holds ${required[*]}."
  with_progress go -C $module build -o "$source_dir/" -ldflags "$ldflags" "${programs[@]/#/k8s.io/kubernetes/cmd/}"
  touch "$source_dir/.complete"
}

# publish_optional FILE leaves no program of an earlier source in place of one that this source lacks.
publish_optional() {
  if [[ -e $1 ]]; then
    publish "$1"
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
    echo "$source_dir has no $program" >&2
    exit 1
  fi
  publish "$source_dir/$program"
done
for program in "${for_node[@]}"; do
  publish_optional "$source_dir/$program"
done

coredns=$source_dir/coredns
if [[ ! -e $coredns ]] && can_run_node && command -v micromamba >/dev/null; then
  coredns=$CACHE/coredns-$CONDA_COREDNS/bin/coredns
  conda_install "${coredns%/bin/*}" coredns="$CONDA_COREDNS" || echo "No CoreDNS: the sandbox will have no cluster DNS"
fi
publish_optional "$coredns"
