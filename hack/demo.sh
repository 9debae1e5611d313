#!/usr/bin/env bash
# Usage: demo.sh [--keep] [--node=KIND]
# Deploys artifacts/examples/guestbook in a sandbox, and exits with 0 only if its hooks behave as expected.
# With --keep, the sandbox then keeps running until you press Ctrl-C.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ROOT=$PWD
EXAMPLE=$ROOT/artifacts/examples/guestbook
keep=false node=auto dir='' sandbox=''

heading() { printf '\n== %s\n' "$*"; }

fail() {
  printf '\nFAILED: %s\n' "$*" >&2
  if [[ -d $dir/logs ]]; then
    rm -rf "$ROOT/.cache/demo-logs"
    mkdir -p "$ROOT/.cache"
    cp -R "$dir/logs" "$ROOT/.cache/demo-logs"
    echo "The programs' logs are in .cache/demo-logs." >&2
  fi
  exit 1
}

# show COMMAND... prints a command, and runs it.
show() {
  echo "\$ $*"
  "$@" || fail "$*"
}

# expect DESCRIPTION EXPECTED ACTUAL fails unless the two values are equal.
expect() {
  [[ $3 == "$2" ]] || fail "$1 is \"$3\", but should be \"$2\""
}

# field JSONPATH prints fields of the Release.
field() {
  kubectl get release guestbook -o "jsonpath=$1"
}

# check_hook PHASE HOOK TEXT checks that a hook succeeded in its first run. If the node runs real containers, it also
# checks that the hook's log is TEXT.
check_hook() {
  local entry=".status.lifecycle.$1[?(@.name==\"$2\")]" logs
  expect "the state, sync and attempt of $2" "Succeeded 1 1" "$(field "{$entry.state} {$entry.sync} {$entry.attempt}")"
  if [[ $node == kubelet ]]; then
    echo "\$ kubectl convoy release hook logs guestbook $2"
    logs=$(kubectl convoy release hook logs guestbook "$2") || fail "$2 has no logs"
    echo "$logs"
    expect "the log of $2" "$3" "$logs"
  fi
}

clean_up() {
  # A second Ctrl-C must not interrupt the cleanup.
  trap '' INT TERM HUP PIPE
  if [[ -n $sandbox ]]; then
    kill "$sandbox" 2>/dev/null || true
    wait "$sandbox" || true
  fi
  rm -rf "$dir"
}

start_sandbox() {
  heading "Starting Kubernetes and convoy in a sandbox"
  : >"$dir/output"
  "$ROOT/bin/convoy-sandbox" --dir "$dir" --node "$node" >>"$dir/output" 2>&1 &
  sandbox=$!
  until [[ -e $dir/env ]]; do
    kill -0 "$sandbox" 2>/dev/null || fail "the sandbox did not start:"$'\n'"$(<"$dir/output")"
    sleep 0.2
  done
  local line
  while read -r line; do
    case $line in
    "Cannot run a kubelet"*) echo "$line" ;;
    "Node: "*) echo "$line" && read -r _ node _ <<<"$line" ;;
    esac
  done <"$dir/output"
  # shellcheck source=/dev/null
  source "$dir/env"
  export KUBECACHEDIR=$dir/kubectl-cache KUBERC=off
}

commit_chart() (
  # Ignore the user's Git configuration, such as commit signing.
  unset "${!GIT_@}"
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  mkdir "$dir/git/guestbook"
  cd "$dir/git/guestbook"
  cp -R "$EXAMPLE/chart" .
  git init --quiet --initial-branch=main
  git config user.name demo
  git config user.email demo@example.com
  git add chart
  git commit --quiet --message "Add the guestbook"
)

deploy() {
  heading "Deploying a Helm chart from Git: first a migration hook, then the objects in two waves, then a smoke test hook"
  commit_chart
  local repository
  repository=$(<"$EXAMPLE/repository.yaml")
  kubectl apply -f "$EXAMPLE/cluster.yaml" -f "$EXAMPLE/hook-owner.yaml" -f - <<<"${repository//\$GIT_URL/$GIT_URL}" >/dev/null
  kubectl wait --for=condition=Ready -f "$EXAMPLE/cluster.yaml" -f - <<<"$repository" >/dev/null ||
    fail "the Cluster or the GitRepository is not Ready"

  show kubectl apply -f artifacts/examples/guestbook/release.yaml
  show kubectl convoy release status guestbook --watch --timeout 5m
  expect "the list of waves" "0 1" "$(field '{.status.lastAttempted.waves[*].wave}')"
  check_hook preSync migrate "migrated the database from no schema to schema 1"
  check_hook postSync smoke-test "the page says: Welcome to the guestbook (schema 1)"
}

add_hook() {
  heading "Adding a hook as the user hook-owner, who has permissions only on the releases/lifecycle subresource"
  local generation hooks
  generation=$(field '{.metadata.generation}')
  cd "$dir"
  hooks=$(kubectl convoy release lifecycle get guestbook --as hook-owner) || fail "hook-owner cannot read the hooks"
  echo "${hooks%%postSync:*}postSync:"$'\n'"$(<"$EXAMPLE/announce-hook.yaml")${hooks#*postSync:}" >hooks.yaml

  show kubectl convoy release lifecycle set guestbook -f hooks.yaml --wait --as hook-owner
  check_hook postSync announce "guestbook is live on cluster local"
  expect "the generation" "$generation" "$(field '{.metadata.generation}')"
  expect "the sync and attempt of migrate" "1 1" "$(field '{.status.lifecycle.preSync[0].sync} {.status.lifecycle.preSync[0].attempt}')"
  echo "The Release's generation is still $generation, and the migration did not run again."
}

check_spec_is_protected() {
  heading "Checking that hook-owner cannot change the Release's spec"
  local patch='{"spec":{"suspend":true}}' before answer
  before=$(field '{.metadata.generation} {.spec}')

  echo "\$ kubectl patch release guestbook -p '$patch' --as hook-owner"
  if answer=$(kubectl patch release guestbook -p "$patch" --as hook-owner 2>&1) || [[ $answer != *"(Forbidden)"* ]]; then
    fail "the patch should have been forbidden: $answer"
  fi
  echo "${answer%% in API group*}"
  # kubectl patch sends a get request first, and that request is already forbidden. So check the write permissions
  # separately.
  for verb in update patch; do
    expect "whether hook-owner may $verb the Release" no "$(kubectl auth can-i "$verb" release/guestbook --as hook-owner)"
  done

  echo "\$ kubectl patch release guestbook -p '$patch' --as hook-owner --subresource lifecycle"
  kubectl patch release guestbook -p "$patch" --as hook-owner --subresource lifecycle || fail "hook-owner cannot patch releases/lifecycle"
  expect "the generation and the spec" "$before" "$(field '{.metadata.generation} {.spec}')"
  echo "The spec has not changed, because the lifecycle subresource ignores changes to the spec."
}

keep_running() {
  cat <<END

The cluster keeps running until you press Ctrl-C here, which also deletes it. To try it, run in another shell:

  . $dir/env
  kubectl get releases
  kubectl convoy release hook list guestbook
  kubectl convoy release sync guestbook --wait

convoy deploys each commit that you make in $dir/git/guestbook.
END
  wait "$sandbox" || fail "the sandbox exited:"$'\n'"$(<"$dir/output")"
}

for argument in "$@"; do
  case $argument in
  --keep) keep=true ;;
  --node=auto | --node=kubelet | --node=simulated) node=${argument#--node=} ;;
  *) echo "Usage: $0 [--keep] [--node=auto|kubelet|simulated]" >&2 && exit 2 ;;
  esac
done
[[ -x bin/convoy-sandbox && -x bin/kubectl-convoy ]] || fail 'the programs are missing: run "make build"'

trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
dir=$(mktemp -d "${TMPDIR:-/tmp}/convoy-demo.XXXXXX")

start_sandbox
deploy
add_hook
check_spec_is_protected
if [[ $node == kubelet ]]; then
  heading "All checks passed. The hooks ran in real containers"
else
  heading "All checks passed. The node was simulated, so no containers ran and the hooks have no logs"
fi
if $keep; then
  keep_running
fi
