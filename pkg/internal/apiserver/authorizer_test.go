package apiserver

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

func TestOnlyConvoyComponentsAreAuthorizedClusterWideFirst(t *testing.T) {
	const executor, all, one = "system:serviceaccount:convoy:executor", "update releases/status /", "update releases/status shop/web"
	for name, c := range map[string]struct {
		user                    string
		permissions, wantChecks []string
		allowed                 bool
	}{
		"a cluster-wide permission covers each object":             {executor, []string{all}, []string{all}, true},
		"a permission on the specific object is enough":            {executor, []string{one}, []string{all, one}, true},
		"a request without either permission is denied":            {executor, nil, []string{all, one}, false},
		"a person is checked only for the object":                  {"alice", []string{all}, []string{one}, false},
		"a tenant's ServiceAccount is checked only for the object": {"system:serviceaccount:shop:executor", []string{all}, []string{one}, false},
		"the deployer is checked only for the object":              {"system:serviceaccount:convoy:deployer", []string{all}, []string{one}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var checks []string
			host := authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
				check := a.GetVerb() + " " + a.GetResource() + "/" + a.GetSubresource() + " " + a.GetNamespace() + "/" + a.GetName()
				if checks = append(checks, check); slices.Contains(c.permissions, check) {
					return authorizer.DecisionAllow, "", nil
				}
				return authorizer.DecisionNoOpinion, "", nil
			})
			decision, _, err := clusterWideFirst(host, types.NamespacedName{Namespace: "convoy", Name: "deployer"})(t.Context(), authorizer.AttributesRecord{
				User: &user.DefaultInfo{Name: c.user}, ResourceRequest: true,
				Verb: "update", Resource: "releases", Subresource: "status", Namespace: "shop", Name: "web",
			})
			require.NoError(t, err)
			assert.Equal(t, c.allowed, decision == authorizer.DecisionAllow)
			assert.Equal(t, c.wantChecks, checks)
		})
	}
}
