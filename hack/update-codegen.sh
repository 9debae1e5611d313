#!/usr/bin/env bash
# Regenerates protobuf, deepcopy, the clientset and OpenAPI from pkg/apis.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

module=$(go list -m)
groups=(core/v1alpha1 source/v1alpha1 extensions/v1alpha1 pullup/v1beta1)
apis=("${groups[@]/#/$module/pkg/apis/}")
# The packages whose types appear in ours, or in every API server.
foreign=(
  k8s.io/api/batch/v1
  k8s.io/api/core/v1
  k8s.io/api/scheduling/v1alpha3
  k8s.io/apimachinery/pkg/api/resource
  k8s.io/apimachinery/pkg/apis/meta/v1
  k8s.io/apimachinery/pkg/runtime
  k8s.io/apimachinery/pkg/util/intstr
  k8s.io/apimachinery/pkg/version
)
report=$(mktemp)
trap 'rm -f "$report"' EXIT

hack/update-protobuf.sh

go tool deepcopy-gen --go-header-file /dev/null --output-file zz_generated.deepcopy.go "${apis[@]}"

rm -rf pkg/generated/clientset
go tool client-gen --go-header-file /dev/null --clientset-name clientset --fake-clientset=false \
  --input-base "$module/pkg/apis" "${groups[@]/#/--input=}" \
  --output-dir pkg/generated --output-pkg "$module/pkg/generated"

go tool openapi-gen --go-header-file /dev/null --report-filename "$report" \
  --output-dir pkg/internal/apiserver/openapi --output-pkg "$module/pkg/internal/apiserver/openapi" --output-file zz_generated.openapi.go \
  --output-model-name-file zz_generated.model_name.go "${foreign[@]/#/--readonly-pkg=}" "${foreign[@]}" "${apis[@]}"

# The API's own spelling, semver, is the one name that breaks a convention.
if grep "$module" "$report" | grep -v 'GitRef,SemVer'; then
  echo "pkg/apis breaks the Kubernetes API conventions above" >&2
  exit 1
fi
