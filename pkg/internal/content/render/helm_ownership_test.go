package render

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestLookupShowsHelmsMarksOnlyOnTheReleasesOwnObjects(t *testing.T) {
	ownedBy := func(uid string) map[string]any {
		return map[string]any{"metadata": map[string]any{"labels": map[string]string{core.LabelOwnerUID: uid}}}
	}
	const isOwned = `{{ and (eq (dig "metadata" "labels" "app.kubernetes.io/managed-by" "" $live) "Helm")` +
		` (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "?" $live) $.Release.Name)` +
		` (eq (dig "metadata" "annotations" "meta.helm.sh/release-namespace" "?" $live) $.Release.Namespace) }}`
	r := templateRequest(printAsName(`{{ $live := lookup "v1" "Pod" "ns" "own" }}` + isOwned + `{{ range $live := (lookup "v1" "Pod" "ns" "").items }} ` + isOwned + `{{ end }}`))
	r.options.Lookup = func(_ context.Context, _, _, _, name string) (map[string]any, error) {
		if name == "" {
			return map[string]any{"items": []any{ownedBy("uid"), ownedBy("other"), map[string]any{}}}, nil
		}
		return ownedBy("uid"), nil
	}
	assert.Equal(t, []string{"false false false false"}, r.names(t))
	r.options.ReleaseUID = "uid"
	assert.Equal(t, []string{"true true false false"}, r.names(t))
}
