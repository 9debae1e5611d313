# shellcheck shell=bash
# Shared functions for the scripts in this directory. Sourcing this file changes to the root of the repository.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CGO_ENABLED=0
BIN=$PWD/bin
CACHE=$PWD/.cache
mkdir -p "$BIN" "$CACHE"

# install_to_bin FILE puts a program in bin/ atomically, because a running sandbox may start the program at any time.
install_to_bin() {
  local target=$BIN/${1##*/} next=$BIN/.next.$$
  if [[ $1 -ef $target ]] || cmp -s "$1" "$target"; then
    return
  fi
  ln -fL "$1" "$next" 2>/dev/null || cp "$1" "$next"
  mv -f "$next" "$target"
}

# conda_install DIR PACKAGE... installs packages from conda-forge into DIR. micromamba runs with a home directory inside
# the repository, but still uses the user's configuration files.
conda_install() {
  local dir=$1 home=$CACHE/mamba settings
  shift
  [[ ! -e $dir/.complete ]] || return 0
  echo "Fetching $* from conda-forge"
  rm -rf "$dir"
  mkdir -p "$home"
  for settings in "$HOME"/.{conda,mamba}rc; do
    [[ ! -e $settings ]] || ln -sf "$settings" "$home"
  done
  if ! env HOME="$home" XDG_CACHE_HOME="$home/cache" MAMBA_ROOT_PREFIX="$home" \
    micromamba create --yes --prefix "$dir" --override-channels --channel conda-forge "$@" >"$home/log" 2>&1; then
    echo "micromamba failed; see $home/log" >&2
    return 1
  fi
  touch "$dir/.complete"
}

# version_flag VERSION prints the linker flag that sets the version of the programs.
version_flag() {
  echo "-X $(go list -m)/pkg/internal/util/version.version=$1"
}

# build_for OS/ARCH VERSION DIR PACKAGE... builds programs for distribution, without symbol tables.
build_for() {
  with_progress env GOOS="${1%/*}" GOARCH="${1#*/}" go build -o "$3/" -ldflags "-s -w $(version_flag "$2")" "${@:4}"
}

# pack ARGUMENT... builds and runs the pack tool for this machine, even if GOOS and GOARCH select another platform.
pack() {
  GOOS='' GOARCH='' go run ./pkg/internal/dev/packaging/pack "$@"
}

# can_run_node succeeds if the sandbox could run a real kubelet on this machine.
can_run_node() {
  [[ $(uname -s) == Linux && $EUID == 0 ]]
}

# with_progress COMMAND... runs a command that may print nothing for minutes, and prints a progress line every 30
# seconds.
with_progress() {
  local began=$SECONDS status=0 ticker
  (
    while sleep 30 >/dev/null 2>&1 && kill -0 $$ 2>/dev/null; do
      echo "  still working, $((SECONDS - began))s so far"
    done
  ) &
  ticker=$!
  "$@" || status=$?
  kill "$ticker"
  wait "$ticker" 2>/dev/null || true
  return "$status"
}
