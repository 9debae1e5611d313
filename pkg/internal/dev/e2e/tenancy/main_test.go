// Package tenancy tests what the chart hands to tenants: its roles, and its default health rules.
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

// bind gives a user a ClusterRole in the App's namespace.
func bind(a *harness.App, user, role string) {
	a.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: role + "-"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
}

// may asks whether a user has a right in the App's namespace. It is written as in "create core releases/sync".
func may(a *harness.App, user, right string) bool {
	words := strings.Fields(right)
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

func awaitRights(a *harness.App, user string, rights ...string) {
	a.T.Helper()
	for _, right := range rights {
		a.Eventually(user+" to have the right to "+right, func() bool { return may(a, user, right) })
	}
}

// as returns the same App, with a client that acts as a user.
func as(a *harness.App, user string) *harness.App {
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	other, cluster := *a, *a.Sandbox
	var err error
	cluster.Client, err = client.NewWithWatch(config, client.Options{Scheme: a.Client.Scheme(), Mapper: a.Client.RESTMapper()})
	require.NoError(a.T, err)
	other.Sandbox = &cluster
	return &other
}
