package operations

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestAnIdleFleetSendsNoWrites(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(version(1))
	a.AddCluster("prod")
	a.Create(a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("prod")))
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	// The API server also counts a request that changes nothing, which no watch would show.
	countWrites := func() (count float64) {
		page := scrape(t, apiServer)
		for _, verb := range []string{"POST", "PUT", "PATCH", "APPLY", "DELETE"} {
			for _, labels := range [][]string{{`resource="fleets"`}, {`resource="fleetrevisions"`}, {`resource="releases"`, `subresource=""`}} {
				sum, _ := page.sum("apiserver_request_total", append(labels, `verb="`+verb+`"`)...)
				count += sum
			}
		}
		return count
	}
	countReconciles := func() float64 {
		sum, _ := scrape(t, controllerManager).sum("controller_runtime_reconcile_total", `controller="rollout"`)
		return sum
	}
	// The restart waits for the requests of the old controller, so the count is complete afterwards.
	restart(a, controllerManager)
	before := countWrites()
	require.Positive(t, before)

	restart(a, controllerManager)
	for i := range 5 {
		reconciles := countReconciles()
		a.MustKubectl("annotate", "clusters", "prod", "--overwrite", fmt.Sprint("example.com/round=", i))
		a.Eventually("a reconcile of the Fleet", func() bool { return countReconciles() > reconciles })
	}
	assert.InDelta(t, before, countWrites(), 0)
	a.MustKubectl("delete", "fleet", a.Name)
}

func TestAnOrphaningDeletionOfAFleetKeepsItsMembersIfTheControllerIsLate(t *testing.T) {
	a := sandbox.NewApp(t)
	a.Commit(version(1))
	a.AddCluster("prod")
	a.Create(a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("prod")))
	a.AwaitFleetReason(1, core.ReasonSucceeded)

	require.NoError(t, a.Signal(controllerManager, syscall.SIGSTOP))
	resume := func() { assert.NoError(t, a.Signal(controllerManager, syscall.SIGCONT)) }
	defer resume()
	a.MustKubectl("delete", "fleet", a.Name, "--cascade=orphan", "--wait=false")
	a.Eventually("the garbage collector to remove its finalizer", func() bool { return slices.Equal(a.Fleet().Finalizers, []string{core.Finalizer}) })
	resume()
	a.Eventually("the Fleet to be deleted", func() bool { return !a.Exists(a.Name, &core.Fleet{}) })
	assert.Nil(t, a.Member("prod").Release().DeletionTimestamp)
	a.Member("prod").Delete()
}
