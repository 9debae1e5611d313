package sources

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAFleetNoticesAChartThatIsPushedAgain(t *testing.T) {
	a := newApp(t)
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", versionedChart(t, "web", "1.0.0"))
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s", fetchtest.Serve(t, charts).URL)
	a.AddCluster("dev")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("dev"), harness.Stage("prod"))
	spec := newRelease(a, helmRegistrySpec("name: web, version: 1.x", "app")).Spec
	obj.Spec.Template.Spec.Source, obj.Spec.Template.Spec.Content = spec.Source, spec.Content
	obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{}
	a.Create(obj)
	first := a.AwaitFleetReason(1, core.ReasonWaitingForApproval).Status.Candidates[0].Sources[0]
	assert.Equal(t, "1.0.0@"+first.Digest, a.Member("dev").Release().Spec.Source.HelmRegistry.Chart.Version)

	// While dev is suspended, the new content cannot pass there, so the first candidate stays the one that prod is offered.
	a.Member("dev").Edit(func(release *core.Release) { release.Spec.Suspend = true })
	again := fetchtest.NewChartRepository(t)
	again.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a.yaml": harness.ConfigMap("app", "other")}))
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s", fetchtest.Serve(t, again).URL)
	status := a.AwaitFleetReason(2, core.ReasonChartChanged).Status
	assert.Contains(t, status.Stages[1].Message, `version 1.0.0 of chart "web" in HelmRegistry "charts" has changed since candidate 1`)
	assert.NotEqual(t, first.Digest, status.Candidates[1].Sources[0].Digest)
}

func TestAChartThatIsPushedAgainDoesNotReachAMemberBeforeItsStage(t *testing.T) {
	a := newApp(t)
	publish := func(value string) {
		charts := fetchtest.NewChartRepository(t)
		charts.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a.yaml": harness.ConfigMap("{{ .Release.Name }}", value)}))
		putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s", fetchtest.Serve(t, charts).URL)
	}
	publish("tested")
	a.AddCluster("dev")
	a.AddCluster("prod")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("dev"), harness.Stage("prod"))
	obj.Spec.Template.Spec.Source = newRelease(a, helmRegistrySpec("name: web, version: 1.x", "app")).Spec.Source
	obj.Spec.Template.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{ReleaseName: "{{ .cluster.name }}"}}
	a.Create(obj)
	a.AwaitFleetReason(1, core.ReasonSucceeded)

	a.EditFleet(func(spec *core.FleetSpec) { spec.Rollout.Stages[0].Soak = &metav1.Duration{Duration: time.Hour} })
	publish("untested")
	a.AwaitFleetReason(2, core.ReasonSoaking)
	a.Member("prod").AwaitReason(core.ConditionReady, core.ReasonSourceNotReady)
	assert.Equal(t, []string{"untested", "tested"}, []string{a.ConfigMapValue("dev"), a.ConfigMapValue("prod")})

	a.EditFleet(func(spec *core.FleetSpec) { spec.Rollout.Stages[0].Soak = nil })
	a.AwaitFleetReason(2, core.ReasonSucceeded)
	assert.Equal(t, "untested", a.ConfigMapValue("prod"))
}
