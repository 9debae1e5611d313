#!/usr/bin/env bash
# Regenerates the protobuf encoding of the core group, and gives each new field its number.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

module=$(go list -m)
# The packages whose messages appear in ours. Each comes with its own encoding.
foreign=-k8s.io/api/batch/v1,-k8s.io/api/core/v1,-k8s.io/apimachinery/pkg/apis/meta/v1
foreign+=,-k8s.io/apimachinery/pkg/api/resource,-k8s.io/apimachinery/pkg/runtime,-k8s.io/apimachinery/pkg/runtime/schema,-k8s.io/apimachinery/pkg/util/intstr

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work/bin go -C hack/tools/protobuf install tool
mv "$work/bin/goprotoc" "$work/bin/protoc"
PATH=$work/bin:$(go env GOROOT)/bin:$PATH

# link MODULE DIR lays a module out under its import path, which is how .proto files name each other.
link() {
  mkdir -p "$work/src/${1%/*}"
  ln -s "$2" "$work/src/$1"
}
link "$module" "$PWD"
link k8s.io/api "$(go list -m -f '{{.Dir}}' k8s.io/api)"
link k8s.io/apimachinery "$(go list -m -f '{{.Dir}}' k8s.io/apimachinery)"
link github.com/gogo/protobuf "$(go -C hack/tools/protobuf list -m -f '{{.Dir}}' github.com/gogo/protobuf)"
# goprotoc follows the link to this module, and names its output by the path from here.
ln -s "$PWD/pkg" "$work/src/pkg"

go-to-protobuf --go-header-file /dev/null --output-dir "$work/src" \
  --apimachinery-packages="$foreign" --packages "$module/pkg/apis/core/v1alpha1=io.kumodo.convoy.core.v1alpha1"

cd pkg/apis/core/v1alpha1
# The numbers are in the types' tags, and the rest would only repeat their comments.
rm generated.proto
# The generator keeps the name of PluginParameter.String for a method that it has been told not to write.
gofmt -w -r 'x.String_ -> x.String' generated.pb.go
