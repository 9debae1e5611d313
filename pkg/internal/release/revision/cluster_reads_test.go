package revision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestLookedUp(t *testing.T) {
	secret := manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "db"}
	role := manifest.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole", Name: "view"}
	for name, test := range map[string]struct {
		lookup, object manifest.Ref
		want           bool
	}{
		"by name":                       {secret, secret, true},
		"in a list of the namespace":    {manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop"}, secret, true},
		"in a list of all namespaces":   {manifest.Ref{APIVersion: "v1", Kind: "Secret"}, secret, true},
		"another name":                  {manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "web"}, secret, false},
		"another namespace":             {manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "blog"}, secret, false},
		"another kind":                  {manifest.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "shop", Name: "db"}, secret, false},
		"a namespace that Helm ignores": {manifest.Ref{APIVersion: role.APIVersion, Kind: role.Kind, Namespace: "shop", Name: "view"}, role, true},
	} {
		assert.Equal(t, test.want, ClusterReads{Lookups: []Lookup{{Ref: test.lookup}}}.LookedUp(test.object), name)
	}
}
