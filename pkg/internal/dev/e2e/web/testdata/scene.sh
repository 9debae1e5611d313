#!/usr/bin/env bash
# Usage: scene.sh SANDBOX_DIRECTORY
# Fills a sandbox with something for each screen. Run it in the root of the repository.
set -euo pipefail
dir=$1 example=artifacts/examples/guestbook
# shellcheck source=/dev/null
source "$dir/env"
export GIT_CONFIG_GLOBAL=/dev/null KUBECACHEDIR=$dir/kubectl-cache

# commit REPOSITORY MESSAGE
commit() {
  git -C "$dir/git/$1" add --all
  git -C "$dir/git/$1" -c user.name=app-team -c user.email=app-team@example.com commit --quiet --message "$2"
}

# create_source NAMESPACE creates the namespace, and a repository of the same name that has the guestbook's chart.
create_source() {
  kubectl create namespace "$1"
  git init --quiet --initial-branch=main "$dir/git/$1"
  cp -R $example/chart "$dir/git/$1"
  commit "$1" "Add the guestbook"
  sed "s|\$GIT_URL/guestbook|$GIT_URL/$1|" $example/repository.yaml | kubectl apply -n "$1" -f $example/cluster.yaml -f -
}

for namespace in shop support; do
  create_source $namespace
  kubectl apply -n $namespace -f $example/release.yaml
done

kubectl create namespace storefront
artifacts/examples/hello/publish.sh "$dir/git/charts"
sed "s|\$GIT_URL|$GIT_URL|" artifacts/examples/hello/source.yaml | kubectl apply -n storefront -f - -f artifacts/examples/promotion/clusters.yaml
kubectl apply -n storefront -f artifacts/examples/promotion/fleet.yaml

for namespace in shop support; do
  kubectl convoy release status guestbook -n $namespace --watch --timeout 3m
done

# In the namespace shop, a policy holds the next commit back until it is approved.
kubectl label namespace shop stage=production
kubectl create namespace platform
kubectl create serviceaccount gates -n platform
kubectl create rolebinding gates --clusterrole convoy-hook-runner --serviceaccount platform:gates -n platform
kubectl create secret generic databases -n platform --from-literal "shop=$(kubectl get service guestbook-db -n shop -o 'jsonpath={.spec.clusterIP}')"
kubectl create clusterrolebinding dba --clusterrole cluster-admin --user dba
kubectl apply -f $example/policy.yaml
kubectl wait release/guestbook -n shop --timeout 3m '--for=jsonpath={.status.policies[*]}=production'
sed "s/^greeting: .*/greeting: Welcome to the shop/" $example/chart/values.yaml >"$dir/git/shop/chart/values.yaml"
commit shop "Change the greeting"

# In the namespace support, the next commit crashes.
sed 's|exec httpd .*|echo "cannot open /etc/guestbook/config.yaml: no such file" \&\& exit 1|' $example/chart/templates/web.yaml >"$dir/git/support/chart/templates/web.yaml"
commit support "Read the settings from a file"

# The Fleet has a candidate in production, one that waits for an approval, and one that soaks in staging.
set_version() {
  kubectl patch fleet hello -n storefront --type merge \
    --patch '{"spec":{"template":{"spec":{"source":{"helmRegistry":{"chart":{"version":"'"$1"'"}}}}}}}'
}
await_approval() {
  kubectl wait fleet/hello -n storefront --timeout 3m "--for=jsonpath={.status.candidates[?(@.number==$1)].stages[?(@.name==\"production\")].phase}=WaitingForApproval"
}
await_approval 1
kubectl convoy fleet approve hello -n storefront --as dba --as-group sre
set_version 1.1.0
await_approval 2
kubectl patch fleet hello -n storefront --type json --patch '[{"op":"replace","path":"/spec/rollout/stages/0/soak","value":"30m"}]'
set_version 2.0.0
