package delivery

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func deployRandom(a *harness.App, changes ...change) (password string) {
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/password.yaml": template("password", "{{ randAlphaNum 20 }}")})
	create(a, append([]change{asChart}, changes...)...)
	a.AwaitReady(1)
	password = a.ConfigMapValue("password")
	require.Len(a.T, password, 20)
	return password
}

// storedSyncs returns the sync number of each ReleaseRevision, sorted. A render that is stored in several parts
// appears once for each part.
func storedSyncs(a *harness.App) (numbers []int64) {
	var revisions core.ReleaseRevisionList
	require.NoError(a.T, a.Client.List(a.T.Context(), &revisions, client.InNamespace(a.Namespace)))
	for _, revision := range revisions.Items {
		numbers = append(numbers, revision.Spec.Number)
	}
	slices.Sort(numbers)
	return numbers
}

func awaitStoredSyncs(a *harness.App, numbers ...int64) {
	a.T.Helper()
	a.Eventually("the other ReleaseRevisions to be deleted", func() bool { return slices.Equal(storedSyncs(a), numbers) })
}

// This test is not parallel, because it kills the controller manager.
func TestARestartDoesNotChangeARandomValue(t *testing.T) {
	a := sandbox.NewApp(t)
	password := deployRandom(a, withMigration)
	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))

	awaitCommit(a, a.Commit(files{"README.md": "Unrelated."}))
	a.AwaitReady(1)
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, password, a.ConfigMapValue("password"))
}

func TestARandomValueChangesOnlyWhenTheRendersInputsChange(t *testing.T) {
	a := newApp(t)
	password := deployRandom(a)
	awaitCommit(a, a.Commit(files{"README.md": "Unrelated.", "application/other.yaml": "{}"}))
	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Prune.AllowEmpty = true })
	a.AwaitReady(1)
	assert.Equal(t, password, a.ConfigMapValue("password"))
	assert.Equal(t, []int64{1}, storedSyncs(a))

	a.Edit(withValues(`{"any": 1}`))
	a.AwaitReady(2)
	assert.NotEqual(t, password, a.ConfigMapValue("password"))
}

func TestRevertingACommitSyncsTheStoredRenderAgain(t *testing.T) {
	a := newApp(t)
	password := deployRandom(a, withMigration)
	first := a.Release().Status.LastSuccessful
	a.Commit(files{"app/values.yaml": "{}"})
	assert.NotEqual(t, first.RenderRef, a.AwaitReady(2).Status.LastSuccessful.RenderRef)

	reverted := a.Commit(files{"app/values.yaml": ""})
	third := a.AwaitReady(3).Status.LastSuccessful
	assert.Equal(t, []any{first.RenderRef, reverted, core.SyncUpgrade}, []any{third.RenderRef, third.Revision, third.Kind})
	assert.Equal(t, password, a.ConfigMapValue("password"))
	assert.Equal(t, map[string]int{"migrate": 3}, a.Workloads())
}

func withKeepHistory(count int32) change {
	return func(release *core.Release) { release.Spec.RetentionPolicy.KeepHistory = ptr.To(count) }
}

func TestARenderLargerThanAnEtcdValueIsStoredInParts(t *testing.T) {
	a := newApp(t)
	// Random bytes cannot be compressed, so this render takes 1.7 MB in etcd, which is more than a single value may have.
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/big.yaml": "{{ range until 2 }}\n" + template("big{{ . }}", "{{ randBytes 630000 }}") + "{{ end }}"})
	create(a, asChart, manualSync, withKeepHistory(1))
	a.AwaitReason(core.ConditionApplied, core.ReasonWaitingForSync)
	assert.Equal(t, []int64{1, 1}, storedSyncs(a))
	a.Sync()
	a.AwaitReady(1)
	assert.Len(t, a.ConfigMapValue("big1"), 840000)

	a.Commit(files{"app/templates/big.yaml": harness.ConfigMap("small", "one")})
	a.Sync()
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("big1"))
	awaitStoredSyncs(a, 2)
}

func TestRetentionKeepsTheLatestRevisionsAndTheLastSuccess(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one"), withKeepHistory(2))
	for number := int64(2); number <= 3; number++ {
		a.Sync()
		a.AwaitReady(number)
	}
	awaitStoredSyncs(a, 2, 3)

	for _, name := range []string{"Four", "Five", "Six"} {
		commit(a, harness.ConfigMap(name, "a name in upper case is invalid"))
		awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, name)
	}
	awaitStoredSyncs(a, 3, 5, 6)

	commit(a, harness.ConfigMap("other", "seven"))
	a.AwaitReady(7)
	awaitStoredSyncs(a, 6, 7)
	assert.Empty(t, a.ConfigMapValue("config"), "the object is pruned even though the ReleaseRevision that applied it was deleted")
}
