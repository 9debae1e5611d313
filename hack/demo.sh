#!/usr/bin/env bash
# Usage: demo.sh [--keep] [--node=KIND]
# Deploys artifacts/examples/guestbook in a sandbox, and exits with 0 only if its hooks and a policy behave as expected.
# With --keep, the sandbox then keeps running until you press Ctrl-C.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

ROOT=$PWD
EXAMPLE=$ROOT/artifacts/examples/guestbook
keep=false node=auto dir='' sandbox='' page=''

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

# forbidden REASON COMMAND... prints a command, and fails unless the server forbids it with a message that contains REASON.
forbidden() {
  local reason=$1 answer
  shift
  echo "\$ $*"
  if answer=$("$@" 2>&1) || [[ $answer != *[Ff]orbidden* || $answer != *"$reason"* ]]; then
    fail "$* should have been forbidden: $answer"
  fi
  answer=${answer##*$'\n'}
  echo "${answer%% in API group*}"
}

# field JSONPATH prints fields of the Release.
field() {
  kubectl get release guestbook -o "jsonpath=$1"
}

# check_hook PHASE HOOK TEXT [SYNC] checks that a hook succeeded in its first run of a sync, by default sync 1. If the
# node runs real containers, it also checks that the hook's log is TEXT.
check_hook() {
  local entry=".status.lifecycle.$1[?(@.name==\"$2\")]" logs
  expect "the state, sync and attempt of $2" "Succeeded ${4:-1} 1" "$(field "{$entry.state} {$entry.sync} {$entry.attempt}")"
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
  local process
  for process in $page $sandbox; do
    kill "$process" 2>/dev/null || true
    wait "$process" || true
  done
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

# commit_chart REPOSITORY [GREETING] commits the chart, and creates the repository if it does not exist.
commit_chart() (
  # Ignore the user's Git configuration, such as commit signing.
  unset "${!GIT_@}"
  export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
  mkdir -p "$dir/git/$1"
  cd "$dir/git/$1"
  [[ -d .git ]] || git init --quiet --initial-branch=main
  cp -R "$EXAMPLE/chart" .
  local message="Add the guestbook"
  if [[ -n ${2:-} ]]; then
    sed "s/^greeting: .*/greeting: $2/" "$EXAMPLE/chart/values.yaml" >chart/values.yaml
    message="Change the greeting"
  fi
  git config user.name demo
  git config user.email demo@example.com
  git add chart
  git commit --quiet --message "$message"
)

# create_source REPOSITORY commits the chart to a new repository, and creates the Cluster and the GitRepository.
create_source() {
  commit_chart "$1"
  local repository
  repository=$(<"$EXAMPLE/repository.yaml")
  kubectl apply -f "$EXAMPLE/cluster.yaml" -f - <<<"${repository//\$GIT_URL\/guestbook/$GIT_URL/$1}" >/dev/null
  kubectl wait --for=condition=Ready -f "$EXAMPLE/cluster.yaml" -f - <<<"$repository" >/dev/null ||
    fail "the Cluster or the GitRepository is not Ready"
}

deploy() {
  heading "Deploying a Helm chart from Git: first a migration hook, then the objects in two waves, then a smoke test hook"
  create_source guestbook
  kubectl apply -f "$EXAMPLE/hook-owner.yaml" >/dev/null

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

# await JSONPATH VALUE waits until a field of the Release has a value.
await() {
  kubectl wait release/guestbook "--for=jsonpath=$1=$2" --timeout 3m >/dev/null || fail "$1 did not become $2"
}

# deployed prints the greeting of the web page and, if the node runs real containers, the content of the database.
deployed() {
  kubectl get deployment guestbook-web -o 'jsonpath={.spec.template.spec.containers[0].env[0].value}'
  if [[ $node == kubelet ]]; then
    echo ", $(kubectl exec deployment/guestbook-db -- cat /data/schema)"
  fi
}

# check_deployed GREETING SCHEMA looks at the cluster, and not at what convoy reports.
check_deployed() {
  local want=$1
  [[ $node != kubelet ]] || want+=", $2"
  expect "what is deployed" "$want" "$(deployed)"
}

# await_approval SYNC waits until a sync needs the approval, and checks that nothing but the backup has run.
await_approval() {
  await '{.status.lifecycle.preSync[?(@.name=="policy/production/dba")].sync}' "$1"
  await '{.status.conditions[?(@.type=="Ready")].reason}' WaitingForApproval
  check_hook preSync policy/production/backup "backup of shop/guestbook: schema 1" "$1"
  expect "the number of backups in the namespace platform" $(($1 - 1)) "$(kubectl get hookruns -n platform -o name | grep -c backup)"
  expect "the number of migrations" 1 "$(kubectl get hookruns -o name | grep -c migrate)"
  check_deployed "Welcome to the guestbook" "schema 1"
}

# The policy gets a guestbook of its own, because the examples in docs/hooks.md go on from the state of the first one.
set_up_production() {
  heading "Deploying a second guestbook in the production namespace shop, where the user app-team has the role admin"
  {
    kubectl create namespace shop
    kubectl label namespace shop stage=production
    kubectl config set-context --current --namespace shop
    kubectl create rolebinding app-team --clusterrole admin --user app-team
    kubectl create rolebinding dba --clusterrole convoy-approver --user dba
    kubectl create namespace platform
    kubectl create serviceaccount gates -n platform
    kubectl create rolebinding gates --clusterrole convoy-hook-runner --serviceaccount platform:gates -n platform
    create_source shop
    kubectl apply -f "$EXAMPLE/release.yaml"
    kubectl convoy release status guestbook --watch --timeout 5m || fail "the guestbook in shop is not Ready"
    kubectl create secret generic databases -n platform --from-literal "shop=$(kubectl get service guestbook-db -o 'jsonpath={.spec.clusterIP}')"
  } >/dev/null
  check_hook preSync migrate "migrated the database from no schema to schema 1"
}

hold_back_migration() {
  heading "The platform team requires a backup and an approval. They hold back the migration of app-team's next commit"
  show kubectl apply -f artifacts/examples/guestbook/policy.yaml
  commit_chart shop "Welcome to the shop"
  await_approval 2
  show kubectl convoy release status guestbook
}

try_to_skip_policy() {
  heading "Checking that app-team cannot get past the policy"
  forbidden "requires the verb override" kubectl convoy release hook skip guestbook policy/production/dba --reason hurry --as app-team
  forbidden releases/approval kubectl convoy release approve guestbook --as app-team
  forbidden "cannot delete" kubectl delete releasepolicy production --as app-team
  forbidden "cannot patch" kubectl label namespace shop stage- --as app-team
  forbidden 'in the namespace "platform"' kubectl delete jobs --all -n platform --as app-team
  show kubectl convoy release sync guestbook --no-hooks --as app-team
  await_approval 3
  echo "Even with --no-hooks, the backup ran and the sync waits for the approval. The migration has not run."
}

approve_migration() {
  heading "app-team requests a normal sync, the user dba approves it, and the migration runs"
  show kubectl convoy release sync guestbook --as app-team
  await_approval 4
  show kubectl convoy release approve guestbook --reason reviewed --as dba
  show kubectl convoy release status guestbook --watch --timeout 5m
  check_hook preSync migrate "migrated the database from schema 1 to schema 4" 4
  check_deployed "Welcome to the shop" "schema 4"
}

enforce_policy() {
  cd "$ROOT"
  # A copy of the kubeconfig changes the default namespace for this script only.
  cp "$KUBECONFIG" "$dir/shop.kubeconfig"
  export KUBECONFIG=$dir/shop.kubeconfig
  set_up_production
  hold_back_migration
  try_to_skip_policy
  approve_migration
}

start_page() {
  "$ROOT/bin/kubectl-convoy" ui --open=false >"$dir/page-address" 2>"$dir/page-output" &
  page=$!
  until [[ -s $dir/page-address ]]; do
    kill -0 "$page" 2>/dev/null || fail "the web page did not start:"$'\n'"$(<"$dir/page-output")"
    sleep 0.1
  done
}

keep_running() {
  start_page
  cat <<END

The cluster keeps running until you press Ctrl-C here, which also deletes it. To see it in your browser, open:

  $(<"$dir/page-address")

To try the commands, run in another shell:

  . $dir/env
  kubectl get releases
  kubectl convoy release hook list guestbook
  kubectl convoy release sync guestbook --wait
  kubectl get releasepolicies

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
enforce_policy
if [[ $node == kubelet ]]; then
  heading "All checks passed. The hooks ran in real containers"
else
  heading "All checks passed. The node was simulated, so no containers ran and the hooks have no logs"
fi
if $keep; then
  keep_running
fi
