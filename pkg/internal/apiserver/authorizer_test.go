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

func TestOnlyConvoysProgramsAreAskedAboutBroadly(t *testing.T) {
	const executor, all, one = "system:serviceaccount:convoy:executor", "update releases/status /", "update releases/status shop/web"
	for name, c := range map[string]struct {
		user         string
		rights, asks []string
		allowed      bool
	}{
		"a right on all objects answers for each":   {executor, []string{all}, []string{all}, true},
		"a right on the one object still counts":    {executor, []string{one}, []string{all, one}, true},
		"without either the request is refused":     {executor, nil, []string{all, one}, false},
		"a person is asked about exactly":           {"alice", []string{all}, []string{one}, false},
		"so is a tenant's account":                  {"system:serviceaccount:shop:executor", []string{all}, []string{one}, false},
		"and so is the deployer, which tenants use": {"system:serviceaccount:convoy:deployer", []string{all}, []string{one}, false},
	} {
		t.Run(name, func(t *testing.T) {
			var asked []string
			host := authorizer.AuthorizerFunc(func(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
				question := a.GetVerb() + " " + a.GetResource() + "/" + a.GetSubresource() + " " + a.GetNamespace() + "/" + a.GetName()
				if asked = append(asked, question); slices.Contains(c.rights, question) {
					return authorizer.DecisionAllow, "", nil
				}
				return authorizer.DecisionNoOpinion, "", nil
			})
			decision, _, err := broadFirst(host, types.NamespacedName{Namespace: "convoy", Name: "deployer"})(t.Context(), authorizer.AttributesRecord{
				User: &user.DefaultInfo{Name: c.user}, ResourceRequest: true,
				Verb: "update", Resource: "releases", Subresource: "status", Namespace: "shop", Name: "web",
			})
			require.NoError(t, err)
			assert.Equal(t, c.allowed, decision == authorizer.DecisionAllow)
			assert.Equal(t, c.asks, asked)
		})
	}
}
