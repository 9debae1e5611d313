# shellcheck shell=bash
# Sourced by the set-up scripts. It moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CGO_ENABLED=0
BIN=$PWD/bin
CACHE=$PWD/.cache
mkdir -p "$BIN" "$CACHE"

# publish FILE puts a program in bin/ in one step, since a running sandbox may start it at any moment.
publish() {
  local target=$BIN/${1##*/} next=$BIN/.next.$$
  if [[ $1 -ef $target ]] || cmp -s "$1" "$target"; then
    return
  fi
  ln -fL "$1" "$next" 2>/dev/null || cp "$1" "$next"
  mv -f "$next" "$target"
}

# conda_install DIR PACKAGE... gives micromamba a home inside the checkout, and leaves it the user's settings.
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

# version_flag VERSION prints the linker flag that gives the programs their version.
version_flag() {
  echo "-X $(go list -m)/pkg/internal/util/version.version=$1"
}

# build_for OS/ARCH VERSION DIR PACKAGE... builds programs to hand out, which need no symbol tables.
build_for() {
  with_progress env GOOS="${1%/*}" GOARCH="${1#*/}" go build -o "$3/" -ldflags "-s -w $(version_flag "$2")" "${@:4}"
}

# pack ARGUMENT... runs the packer on this machine, whatever platform is being built for.
pack() {
  GOOS='' GOARCH='' go run ./pkg/internal/dev/packaging/pack "$@"
}

# can_run_node succeeds where the sandbox could use a real kubelet.
can_run_node() {
  [[ $(uname -s) == Linux && $EUID == 0 ]]
}

# with_progress COMMAND... runs a command that may be silent for minutes, and shows that it is alive.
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
