#!/usr/bin/env bash
# Regenerates protobuf, deepcopy, the clientset and OpenAPI from pkg/apis.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

module=$(go list -m)
groups=(core/v1alpha1 source/v1alpha1 extensions/v1alpha1 pullup/v1beta1)
apis=("${groups[@]/#/$module/pkg/apis/}")
# The Kubernetes packages whose types are used by convoy's API types, or by every API server.
external=(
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
  --output-model-name-file zz_generated.model_name.go "${external[@]/#/--readonly-pkg=}" "${external[@]}" "${apis[@]}"

# The only allowed violation is GitRef.SemVer, whose JSON name in the released API is semver.
if grep "$module" "$report" | grep -v 'GitRef,SemVer'; then
  echo "pkg/apis violates the Kubernetes API conventions; fix the violations that are listed above" >&2
  exit 1
fi
