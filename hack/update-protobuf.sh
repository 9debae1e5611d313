#!/usr/bin/env bash
# Regenerates the protobuf encoding of the core API group, and assigns a field number to each new field.
set -euo pipefail
cd "$(dirname "$0")/.."
export CGO_ENABLED=0

module=$(go list -m)
# The Kubernetes packages whose messages are used by convoy's messages. They already have their own protobuf code.
external=-k8s.io/api/batch/v1,-k8s.io/api/core/v1,-k8s.io/apimachinery/pkg/apis/meta/v1
external+=,-k8s.io/apimachinery/pkg/api/resource,-k8s.io/apimachinery/pkg/runtime,-k8s.io/apimachinery/pkg/runtime/schema,-k8s.io/apimachinery/pkg/util/intstr

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work/bin go -C hack/tools/protobuf install tool
mv "$work/bin/goprotoc" "$work/bin/protoc"
PATH=$work/bin:$(go env GOROOT)/bin:$PATH

# link MODULE DIR makes a module available under its import path, because .proto files import each other by that path.
link() {
  mkdir -p "$work/src/${1%/*}"
  ln -s "$2" "$work/src/$1"
}
link "$module" "$PWD"
link k8s.io/api "$(go list -m -f '{{.Dir}}' k8s.io/api)"
link k8s.io/apimachinery "$(go list -m -f '{{.Dir}}' k8s.io/apimachinery)"
link github.com/gogo/protobuf "$(go -C hack/tools/protobuf list -m -f '{{.Dir}}' github.com/gogo/protobuf)"
# goprotoc resolves the symbolic link to this module, and writes its output under the path relative to the repository
# root.
ln -s "$PWD/pkg" "$work/src/pkg"

go-to-protobuf --go-header-file /dev/null --output-dir "$work/src" \
  --apimachinery-packages="$external" --packages "$module/pkg/apis/core/v1alpha1=io.kumodo.convoy.core.v1alpha1"

cd pkg/apis/core/v1alpha1
# The .proto file is not needed. The field numbers are in the struct tags, and the rest only repeats the Go comments.
rm generated.proto
# The generator calls the field PluginParameter.String String_, to avoid a conflict with a String method. That method is
# not generated, so restore the real name of the field.
gofmt -w -r 'x.String_ -> x.String' generated.pb.go
# The generator drops the & where it allocates a pointer to a named slice.
sed -i.bak 's/m.Windows = SyncWindows/m.Windows = \&SyncWindows/' generated.pb.go && rm generated.pb.go.bak
