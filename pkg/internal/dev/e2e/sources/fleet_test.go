package sources

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
	assert.Equal(t, "1.0.0", a.Member("dev").Release().Spec.Source.HelmRegistry.Chart.Version)

	// While dev is suspended, the new content cannot pass there, so the first candidate stays the one that prod is offered.
	a.Member("dev").Edit(func(release *core.Release) { release.Spec.Suspend = true })
	again := fetchtest.NewChartRepository(t)
	again.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a.yaml": harness.ConfigMap("app", "other")}))
	putSource(a, "HelmRegistry", "charts", "url: %q, interval: 1s", fetchtest.Serve(t, again).URL)
	status := a.AwaitFleetReason(2, core.ReasonChartChanged).Status
	assert.Contains(t, status.Stages[1].Message, `version 1.0.0 of chart "web" in HelmRegistry "charts" has changed since candidate 1`)
	assert.NotEqual(t, first.Digest, status.Candidates[1].Sources[0].Digest)
}
