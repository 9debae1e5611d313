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
