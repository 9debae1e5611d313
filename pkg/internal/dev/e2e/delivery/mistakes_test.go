package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAMistakeInTheSpecIsReportedAndChangesNothing(t *testing.T) {
	a := newApp(t)
	good := deploy(a, harness.ConfigMap("config", "one"), withMigration, func(release *core.Release) { release.Spec.SyncPolicy.Prune.AllowEmpty = true })
	before := configMap(a, "config")
	absent := strings.Repeat("1", 40)

	for _, mistake := range []struct {
		edit         change
		reason, name string
	}{
		{withGitRef(core.GitRef{Branch: "mian"}), core.ReasonSourceNotReady, "mian"},
		{withGitRef(core.GitRef{Tag: "v9"}), core.ReasonSourceNotReady, "v9"},
		{withGitRef(core.GitRef{SemVer: "9.x"}), core.ReasonSourceNotReady, "9.x"},
		{withGitRef(core.GitRef{Commit: absent}), core.ReasonSourceNotReady, absent},
		{func(release *core.Release) { release.Spec.Source.GitRepository.Name = "flies" }, core.ReasonSourceNotReady, `GitRepository "flies"`},
		{func(release *core.Release) { release.Spec.Content.Manifests.Paths = []string{"app", "ppa"} }, core.ReasonSourceNotReady, "ppa"},
		{func(release *core.Release) {
			asChart(release)
			release.Spec.Content.Helm.Path = "charts/ppa"
		}, core.ReasonSourceNotReady, "charts/ppa"},
		{asChart, core.ReasonRenderFailed, "Chart.yaml"},
	} {
		a.Edit(mistake.edit)
		release := awaitMessage(a, core.ConditionApplied, mistake.reason, mistake.name)
		assert.Equal(t, metav1.ConditionFalse, harness.Condition(release, core.ConditionReady).Status)
		assert.Equal(t, metav1.ConditionTrue, harness.Condition(release, core.ConditionHealthy).Status)
		a.AwaitEvent(mistake.reason, mistake.name)

		a.Edit(func(release *core.Release) { release.Spec = good.Spec })
		a.AwaitReady(1)
	}
	assert.Equal(t, before, configMap(a, "config"))
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
}

func TestABrokenChartIsReportedAndChangesNothing(t *testing.T) {
	a := newApp(t)
	a.Commit(files{"app/Chart.yaml": harness.ChartYAML, "app/templates/config.yaml": harness.ConfigMap("config", "one")})
	create(a, asChart)
	a.AwaitReady(1)

	for broken, named := range map[string]string{"{{ nonesuch }}": "nonesuch", `{{ fail "set a host" }}`: "set a host", "a: [": "extra.yaml"} {
		awaitCommit(a, a.Commit(files{"app/templates/config.yaml": harness.ConfigMap("config", "two"), "app/templates/extra.yaml": broken}))
		awaitMessage(a, core.ConditionApplied, core.ReasonRenderFailed, "extra.yaml", named)
		assert.Equal(t, "one", a.ConfigMapValue("config"))
	}
	a.Commit(files{"app/templates/extra.yaml": ""})
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("config"))
}

func TestAReleaseWaitsForItsClusterAndItsRepository(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("config", "one"))
	create(a, func(release *core.Release) {
		release.Spec.ClusterRef.Name, release.Spec.Source.GitRepository.Name = "late", "late"
	})
	awaitMessage(a, core.ConditionReady, core.ReasonClusterNotReady, `Cluster "late"`)

	a.Create(&core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "late"}, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster}})
	awaitMessage(a, core.ConditionReady, core.ReasonSourceNotReady, `GitRepository "late"`)
	assert.Empty(t, a.ConfigMapValue("config"))

	a.Create(&source.GitRepository{ObjectMeta: metav1.ObjectMeta{Name: "late"}, Spec: source.GitRepositorySpec{URL: a.GitURL + "/" + a.Namespace}})
	a.AwaitReady(1)
	assert.Equal(t, "one", a.ConfigMapValue("config"))

	a.MustKubectl("delete", "gitrepository", "late")
	awaitMessage(a, core.ConditionReady, core.ReasonSourceNotReady, `GitRepository "late"`)
	assert.Equal(t, "one", a.ConfigMapValue("config"))
}
