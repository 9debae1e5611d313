// Package tenancy tests what convoy's chart provides for tenants: the roles and the default health rules.
package tenancy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var sandbox harness.Sandbox

func TestMain(m *testing.M) {
	harness.Main(m, &sandbox, "--node=simulated",
		"--arg=convoy-apiserver=--default-health-rules="+harness.Root("artifacts", "chart", "files", "health-rules.yaml"))
}

func newApp(t *testing.T) *harness.App {
	t.Parallel()
	return sandbox.NewApp(t)
}

// bindClusterRole binds a ClusterRole to a user in the App's namespace.
func bindClusterRole(a *harness.App, user, role string) {
	a.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
}

// isAllowed reports whether a user has a permission in the App's namespace. The permission consists of a verb, the first part of
// the API group, and a resource, as in "create core releases/sync".
func isAllowed(a *harness.App, user, permission string) bool {
	words := strings.Fields(permission)
	resource, subresource, _ := strings.Cut(words[2], "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: a.Namespace, Verb: words[0], Group: words[1] + ".convoy.kumodo.io", Resource: resource, Subresource: subresource,
		},
	}}
	require.NoError(a.T, a.Client.Create(a.T.Context(), review))
	return review.Status.Allowed
}

func awaitPermissions(a *harness.App, user string, permissions ...string) {
	a.T.Helper()
	for _, permission := range permissions {
		a.Eventually(user+" to have permission to "+permission, func() bool { return isAllowed(a, user, permission) })
	}
}

// asUser returns a copy of the App whose Client impersonates a user.
func asUser(a *harness.App, user string) *harness.App {
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	other, cluster := *a, *a.Sandbox
	var err error
	cluster.Client, err = client.NewWithWatch(config, client.Options{Scheme: a.Client.Scheme(), Mapper: a.Client.RESTMapper()})
	require.NoError(a.T, err)
	other.Sandbox = &cluster
	return &other
}
