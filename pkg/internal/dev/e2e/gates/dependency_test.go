package gates

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	sourceapi "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// dependent creates a Release that deploys the directory with its own name, and depends on other Releases.
func (a app) dependent(name string, edit func(*core.Release), dependencies ...string) app {
	named := a.named(name)
	release := named.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content.Manifests.Paths = []string{name}
	for _, dependency := range dependencies {
		release.Spec.DependsOn = append(release.Spec.DependsOn, core.Dependency{Name: dependency})
	}
	if edit != nil {
		edit(release)
	}
	a.Create(release)
	return named
}

// values returns a ConfigMap for each pair of a Release's name and a value.
func values(pairs ...string) harness.Files {
	files := harness.Files{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]+"/config.yaml"] = harness.ConfigMap(pair[0], pair[1])
	}
	return files
}

func (a app) awaitMessage(part string) {
	a.T.Helper()
	a.Await("the message "+part, func(release *core.Release) bool {
		return strings.Contains(harness.Condition(release, core.ConditionReady).Message, part)
	})
}

func TestACommitThatBreaksADependencyIsNeverDeployed(t *testing.T) {
	a := newApp(t)
	a.Commit(values("infra", "1", "db", "1", "web", "1"))
	web, db := a.dependent("web", nil, "db"), a.dependent("db", nil, "infra")
	web.awaitMessage("waiting for Release db, which is held up by Release infra, which does not exist")

	// This source is not polled after the commits below, so infra stays Ready at the old commit unless convoy polls it.
	a.Create(&sourceapi.GitRepository{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Spec:       sourceapi.GitRepositorySpec{URL: a.GitURL + "/" + a.Namespace, Interval: &metav1.Duration{Duration: time.Hour}},
	})
	a.dependent("infra", func(release *core.Release) { release.Spec.Source.GitRepository.Name = "slow" })
	web.AwaitReady(1)

	broken := values("db", "2", "web", "2")
	broken["infra/config.yaml"] = "not: [yaml"
	a.Commit(broken)
	web.awaitMessage("Release infra, which is not Ready (RenderFailed)")
	require.Equal(t, "11", a.ConfigMapValue("db")+a.ConfigMapValue("web"))

	a.Commit(values("infra", "1"))
	web.AwaitReady(2)
	db.AwaitReady(2)

	// The dependencies see a commit that changes nothing for them.
	a.Commit(values("web", "3"))
	web.AwaitReady(3)
}

func TestACycleIsNamed(t *testing.T) {
	a := newApp(t)
	a.Commit(values("one", "1", "two", "1"))
	one, two := a.dependent("one", nil, "two"), a.dependent("two", nil, "one")
	assert.Contains(t, one.AwaitReason(core.ConditionStalled, core.ReasonDependencyCycle).Message, "one -> two -> one")
	two.AwaitReason(core.ConditionStalled, core.ReasonDependencyCycle)

	two.Edit(func(release *core.Release) { release.Spec.DependsOn = nil })
	one.AwaitReady(1)
}

func TestDeletionGoesInReverse(t *testing.T) {
	a := newApp(t)
	a.Commit(values("infra", "1", "db", "1", "web", "1"))
	infra, db, web := a.dependent("infra", nil), a.dependent("db", nil, "infra"), a.dependent("web", nil, "db")
	web.AwaitReady(1)

	infra.Delete()
	db.Delete()
	assert.Contains(t, infra.AwaitReason(core.ConditionReady, core.ReasonWaitingForDependents).Message, a.Namespace+"/db")
	db.AwaitReason(core.ConditionReady, core.ReasonWaitingForDependents)
	require.Equal(t, "11", a.ConfigMapValue("infra")+a.ConfigMapValue("db"))

	assert.Contains(t, db.mustRun(tenant, "approve"), "/web depends on this Release")
	db.AwaitDeleted()
	infra.AwaitDeleted()
	assert.Equal(t, "1", a.ConfigMapValue("infra")+a.ConfigMapValue("db")+a.ConfigMapValue("web"))
}

func TestADependencyInAnotherNamespaceTakesPermissionToGetIt(t *testing.T) {
	a := newApp(t)
	other := app{sandbox.NewApp(t)}
	other.push("1")
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	patch := []string{"patch", "release", a.Name, "--as=" + tenant, "--type=merge", "--patch", fmt.Sprintf(`{"spec":{"dependsOn":[{"namespace":%q,"name":"app"}]}}`, other.Namespace)}
	output, err := a.Kubectl(patch...)
	require.Error(t, err)
	assert.Contains(t, output, "requires permission to get it")

	other.Grant(tenant, harness.Rule(core.GroupName, "releases", "get"))
	a.Eventually("the patch to be allowed", func() bool { _, err := a.Kubectl(patch...); return err == nil })
	a.push("2")
	a.awaitMessage(other.Namespace + "/app, which does not exist")
	other.Create(other.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(2)
}

func TestAReleaseWaitsForTheLowerWavesOfItsCluster(t *testing.T) {
	a := newApp(t)
	a.Commit(values("infra", "1", "web", "1"))
	infra := a.dependent("infra", func(release *core.Release) { release.Lifecycle.PreSync = hooks{gate("backup")} })
	web := a.dependent("web", func(release *core.Release) {
		release.Spec.SyncPolicy.WaveStrategy = &core.WaveStrategy{Wave: 1, Strategy: core.WaitForHealthyWithTimeout, Timeout: &metav1.Duration{Duration: time.Second}}
	})
	assert.Contains(t, web.AwaitReason(core.ConditionStalled, core.ReasonDependencyTimeout).Message, "Release infra of a lower wave")
	require.Empty(t, a.ConfigMapValue("web"))

	infra.succeed(preSync, "backup")
	web.AwaitReady(1)
}

func TestARevertDoesNotLetTheRevertedCommitThrough(t *testing.T) {
	a := newApp(t)
	a.Commit(values("infra", "1", "web", "1"))
	a.Create(&sourceapi.GitRepository{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Spec:       sourceapi.GitRepositorySpec{URL: a.GitURL + "/" + a.Namespace, Interval: &metav1.Duration{Duration: time.Hour}},
	})
	a.dependent("infra", nil)
	web := a.dependent("web", func(release *core.Release) { release.Spec.Source.GitRepository.Name = "slow" }, "infra")
	web.AwaitReady(1)

	broken := values("web", "2")
	broken["infra/config.yaml"] = "not: [yaml"
	a.Commit(broken)
	web.Sync()
	web.awaitMessage("Release infra, which is not Ready (RenderFailed)")

	// Only the source of infra is polled for this commit.
	revert := a.Commit(values("infra", "1", "web", "1"))
	ready := web.Await("the revert to be seen", func(release *core.Release) bool {
		return release.Status.Render.Revision == revert && harness.Condition(release, core.ConditionReady).Status == metav1.ConditionTrue
	})
	assert.EqualValues(t, 1, ready.Status.LastAttempted.Number)
}

func TestADependencyOfADependencyHoldsASyncBack(t *testing.T) {
	a := newApp(t)
	a.Commit(values("infra", "1", "db", "1", "web", "1"))
	a.dependent("infra", nil)
	a.dependent("db", nil, "infra")
	web := a.dependent("web", nil, "db")
	web.AwaitReady(1)

	broken := values("web", "2")
	broken["infra/config.yaml"] = "not: [yaml"
	a.Commit(broken)
	web.awaitMessage("waiting for Release db, which is held up by Release infra, which is not Ready (RenderFailed)")
	require.Equal(t, "1", a.ConfigMapValue("web"))

	a.Commit(values("infra", "2"))
	web.AwaitReady(2)
}

func TestTheReleasesOfACycleCanBeDeletedTogether(t *testing.T) {
	a := newApp(t)
	a.Commit(values("one", "1", "two", "1"))
	one, two := a.dependent("one", nil, "two"), a.dependent("two", nil, "one")
	one.AwaitReason(core.ConditionStalled, core.ReasonDependencyCycle)
	one.Delete()
	two.Delete()
	one.AwaitDeleted()
	two.AwaitDeleted()
}
