package shards

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func version(value string) harness.Files {
	return harness.Files{"db/a.yaml": harness.ConfigMap("db", value), "web/a.yaml": harness.ConfigMap("web", value)}
}

func createDependent(web, db *harness.App) {
	release := newRelease(web, web, "web")
	release.Spec.DependsOn = []core.Dependency{{Namespace: db.Namespace, Name: db.Name}}
	web.Create(release)
}

func TestAReleaseWaitsForItsDependencyInAnotherShardToDeployTheSameCommit(t *testing.T) {
	db, web := twoApps(t, version("1"))
	db.Create(newRelease(db, db, "db", migration()))
	createDependent(web, db)
	web.AwaitReason(core.ConditionReady, core.ReasonWaitingForDependency)
	db.FinishHookPod(core.PhasePreSync, "migrate", 0)
	web.AwaitReady(1)

	// The dependency is still Ready at the old commit, and polls only because the other shard asks for that.
	db.CommitWithoutPoll(version("2"))
	web.RequestReconcile(&source.GitRepository{}, harness.RepositoryName)
	db.Await("sync 2 to begin", func(release *core.Release) bool { return protocol.CurrentSync(release).Number == 2 })
	web.AwaitReason(core.ConditionReady, core.ReasonWaitingForDependency)
	assert.Equal(t, "1", web.ConfigMapValue("web"))
	db.FinishHookPod(core.PhasePreSync, "migrate", 0)
	web.AwaitReady(2)

	db.Delete()
	db.AwaitReason(core.ConditionReady, core.ReasonWaitingForDependents)
	web.Delete()
	db.AwaitDeleted()
}

func TestADependencyInAnotherShardMayFollowAnotherBranch(t *testing.T) {
	db, web := twoApps(t, version("1"))
	db.Git("branch", "stable")
	db.CommitWithoutPoll(version("2"))
	onStable := newRelease(db, db, "db")
	onStable.Spec.Source.GitRepository.Ref.Branch = "stable"
	db.Create(onStable)
	createDependent(web, db)

	web.AwaitReady(1)
	assert.Equal(t, []string{"1", "2"}, []string{db.ConfigMapValue("db"), web.ConfigMapValue("web")})
}

func TestAPolicyAppliesToTheReleasesOfAllShardsAndCountsThem(t *testing.T) {
	t.Parallel()
	apps := []*harness.App{appIn(t, 0), appIn(t, 1), appIn(t, 2)}
	selector := metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn}
	for _, a := range apps {
		selector.Values = append(selector.Values, a.Namespace)
	}
	policy := &extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: "backup"}, Spec: extensions.ReleasePolicySpec{
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{selector}},
		Lifecycle:         core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Pod("run", "true")}},
	}}
	require.NoError(t, sandbox.Client.Create(t.Context(), policy))
	for i, a := range apps {
		a.Commit(harness.Files{"app/a.yaml": harness.ConfigMap("a", "1")})
		a.Create(newRelease(a, a, "app"))
		a.FinishHookPod(core.PhasePreSync, "policy/backup/run", int32(i))
	}
	apps[0].Eventually("the policy to count three Releases, of which two are blocked", func() bool {
		require.NoError(t, sandbox.Client.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
		return policy.Status.SelectedReleases == 3 && policy.Status.BlockedReleases == 2
	})
}
