package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func deleteNamespace(a *harness.App, name string) {
	require.NoError(a.T, a.Client.Delete(a.T.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

func awaitNamespaceDeleted(a *harness.App, name string) {
	a.T.Helper()
	a.Eventually("the namespace to be deleted", func() bool {
		return apierrors.IsNotFound(a.Client.Get(a.T.Context(), client.ObjectKey{Name: name}, &corev1.Namespace{}))
	})
	assert.Contains(a.T, a.MustKubectl("get", "convoy", "--all-namespaces", "--field-selector=metadata.namespace="+name), "No resources found")
}

func TestAnEmptyNamespaceCanBeDeleted(t *testing.T) {
	a := newApp(t)
	empty := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "empty-"}}
	require.NoError(t, a.Client.Create(t.Context(), empty))
	deleteNamespace(a, empty.Name)
	awaitNamespaceDeleted(a, empty.Name)
}

func TestDeletingANamespaceDeletesItsReleasesAndTheirRecords(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: preSync("migrate").PreSync, PostDelete: preSync("tidy").PreSync}))
	createIdle(a.Named("waiting"), preSync())
	a.AwaitReady(1)
	deleteNamespace(a, a.Namespace)
	awaitNamespaceDeleted(a, a.Namespace)
}

func TestANamespaceIsDeletedEvenIfTheClusterLosesItsPermissions(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}})
	a.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "deployer"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "deployer"}},
	})
	a.MustKubectl("patch", "cluster", harness.ClusterName, `--patch={"spec": {"serviceAccountName": "deployer"}}`)
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: preSync("backup").PreSync}))
	a.AwaitReady(1)

	// The namespace controller deletes the kinds in no fixed order. In the worst case, it deletes the permissions first.
	deleteNamespace(a, a.Namespace)
	a.MustKubectl("delete", "rolebinding,serviceaccount", "deployer", "--ignore-not-found")
	awaitNamespaceDeleted(a, a.Namespace)
}

func TestAHookThatBlocksATerminatingNamespaceCanBeSkipped(t *testing.T) {
	a := newApp(t)
	backup := harness.Pod("backup", "true")
	backup.OnFailure = core.FailureFail
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: hooks{backup}}))
	other := a.Named("other")
	createIdle(other, preSync())
	a.AwaitReady(1)
	deleteNamespace(a, a.Namespace)

	run := a.AwaitState(core.PhasePreDelete, "backup", core.HookFailed)
	assert.Contains(t, run.Message, "namespace is being deleted")
	require.ErrorContains(t, a.Client.Create(t.Context(), manualRelease(a.Named("late"), preSync())), "being terminated")
	require.NoError(t, a.RequestHookAction(core.ActionSkip, run.Reference()))
	awaitNamespaceDeleted(a, a.Namespace)
}

func TestRevisionsAreDeletedOnlyWithTheirRelease(t *testing.T) {
	a := newApp(t)
	for _, cascade := range []string{"background", "foreground"} {
		a.Create(a.NewRelease(core.ReleaseLifecycle{PreDelete: preSync("backup").PreSync}))
		a.AwaitReady(1)
		requireRejected(a, `it belongs to Release "app"`, "", "delete", "releaserevisions", "--all", "--wait=false")

		a.MustKubectl("delete", "release", "app", "--cascade="+cascade)
		assert.Empty(t, a.ConfigMapValue("config"))
		a.Eventually("the revisions to be deleted", func() bool {
			var revisions core.ReleaseRevisionList
			require.NoError(t, a.Client.List(t.Context(), &revisions, client.InNamespace(a.Namespace)))
			return len(revisions.Items) == 0
		})
	}
}
