package operations

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

func TestARestoredFleetWaitsAndDeletesNothing(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(version(1))
	a.AddCluster("prod")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("prod"))
	obj.Spec.Prune = true
	a.Create(obj)
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	member, saved := a.Member("prod"), save(t)
	a.Commit(version(2))
	a.EditFleet(func(spec *core.FleetSpec) { spec.Template.Metadata.Labels = map[string]string{"lost": "true"} })
	member.AwaitReady(2)

	restore(a, saved)
	assert.True(t, fleet.IsRestored(a.AwaitFleetReason(1, core.ReasonSuspended)))
	labels := []string{`fleet_namespace="` + a.Namespace + `"`, `fleet_name="app"`}
	a.Eventually("the metrics of the Fleet", func() bool {
		page := scrape(t, controllerManager)
		return page.has("convoy_fleet_condition", append(labels, `reason="Suspended"`)...) &&
			page.has("convoy_fleet_members", append(labels, `stage="prod"`, `state="Blocked"`)...) && page.has("convoy_fleet_stage_candidate", labels...)
	})

	// These are the steps in docs/fleets.md. The member gets the newer commit before it is resumed, so it does not go back.
	a.EditFleet(func(spec *core.FleetSpec) { spec.Suspend = false })
	member.Await("the newer candidate", func(release *core.Release) bool { return release.Annotations[core.AnnotationFleetCandidate] == "2" })
	assert.NotContains(t, member.Edit(func(release *core.Release) { release.Spec.Suspend = false }).Labels, "lost")
	assert.Equal(t, "2", a.ConfigMapValue("config"))
	assert.NotContains(t, a.AwaitFleetReason(2, core.ReasonSucceeded).Annotations, core.AnnotationRestored)
	a.MustKubectl("delete", "fleet", a.Name)
}
