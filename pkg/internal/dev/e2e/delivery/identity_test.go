package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const deployer = "deployer"

func deployerOf(a *harness.App) string {
	return "system:serviceaccount:" + a.Namespace + ":" + deployer
}

// useNamespacedDeployer makes the App's Cluster impersonate a ServiceAccount that has permissions only in the App's namespace.
func useNamespacedDeployer(a *harness.App) {
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: deployer}})
	grantDeployer(a)
	patch(a, &core.Cluster{}, harness.ClusterName, `{"spec": {"serviceAccountName": "`+deployer+`"}}`)
	a.Eventually("the Cluster to be Ready", func() bool {
		var cluster core.Cluster
		return a.Exists(harness.ClusterName, &cluster) && cluster.Status.Reachable && cluster.Status.ObservedGeneration == cluster.Generation
	})
}

func deployerBinding(a *harness.App) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: deployer},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: deployer}},
	}
}

func grantDeployer(a *harness.App) {
	a.Create(deployerBinding(a))
	awaitDeployerPermissions(a, true)
}

func revokeDeployer(a *harness.App) {
	require.NoError(a.T, a.Client.Delete(a.T.Context(), deployerBinding(a)))
	awaitDeployerPermissions(a, false)
}

func awaitDeployerPermissions(a *harness.App, allowed bool) {
	a.Eventually("the change of permissions to take effect", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: deployerOf(a), ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: a.Namespace, Verb: "delete", Resource: "configmaps"},
		}}
		require.NoError(a.T, a.Client.Create(a.T.Context(), review))
		return review.Status.Allowed == allowed
	})
}

func TestAClusterWithNamespacedPermissionsDeploysOnlyToItsNamespace(t *testing.T) {
	a := newApp(t)
	useNamespacedDeployer(a)
	deploy(a, deployment("web")+harness.ConfigMap("config", "one"), withMigration)

	elsewhere := *a
	elsewhere.Namespace = "default"
	for _, outside := range []string{inNamespace(elsewhere.Namespace, harness.ConfigMap(a.Namespace, "x")), namespace(a.Namespace + "-x")} {
		awaitCommit(a, commit(a, harness.ConfigMap("config", "two"), outside))
		awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "forbidden", deployerOf(a))
	}
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	assert.Empty(t, elsewhere.ConfigMapValue(a.Namespace))

	// The objects that the API server rejected must not block the next prune or the deletion of the Release.
	commit(a, harness.ConfigMap("config", "three"))
	a.AwaitReady(4)
	assert.Empty(t, a.MustKubectl("get", "deployments", "--output=name"))
	a.Edit(func(release *core.Release) { release.Spec.DeletionPolicy.BlockOnClusterUnreachable = true })
	a.Delete()
	a.AwaitDeleted()
	assert.Empty(t, a.ConfigMapValue("config"))
}
