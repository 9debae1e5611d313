package fleetplan

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
)

var untestedMigration = []string{"preSync/migrate"}

func migration(version, condition string) core.LifecycleHookSpec {
	template := &core.LifecycleHookPodTemplate{Metadata: core.PartialMetadata{Labels: map[string]string{"version": version}}}
	return core.LifecycleHookSpec{Name: "migrate", Type: core.HookPod, If: condition, PodTemplate: template}
}

func runOfMigration(version string, state core.HookState) []core.LifecycleHookStatus {
	return []core.LifecycleHookStatus{{Name: "migrate", Sync: 1, State: state, TemplateDigest: hook.TemplateDigest(new(migration(version, "")))}}
}

// newWorldWithHooks returns a Fleet whose candidate 2 has the hooks, and has just started in the stage dev.
func newWorldWithHooks(t *testing.T, hooks ...core.LifecycleHookSpec) *world {
	w := newWorld(t, stagesYAML(stageYAML("dev", "soak: 1h"), stageYAML("prod", "approval: {}")), "dev-a", "dev-b", "prod-a").install()
	w.editTemplate("author", func(template *core.FleetTemplate) { template.Lifecycle.PreSync = hooks })
	w.settle()
	return w
}

func (w *world) passWithRuns(cluster string, runs []core.LifecycleHookStatus) {
	w.edit(cluster, func(release *core.Release) { release.Status.Lifecycle.PreSync = runs })
	w.pass(cluster)
}

func (w *world) untestedHooks() []string {
	return fleet.Record(fleet.Latest(&w.fleet.Status), "dev").UntestedHooks
}

func TestWhichHooksAreUntested(t *testing.T) {
	always, sometimes := migration("new", ""), migration("new", "sync.changed")
	old, current := runOfMigration("old", core.HookSucceeded), runOfMigration("new", core.HookSucceeded)
	for name, test := range map[string]struct {
		hook core.LifecycleHookSpec
		a, b []core.LifecycleHookStatus
		want []string
	}{
		"edited after it has run":       {always, old, old, untestedMigration},
		"edited, with a condition":      {sometimes, nil, old, untestedMigration},
		"added, and waits for a sync":   {always, nil, nil, untestedMigration},
		"skipped":                       {always, old, runOfMigration("new", core.HookSkipped), untestedMigration},
		"not if one member has run it":  {always, old, current, nil},
		"not if its condition is false": {sometimes, nil, nil, nil},
		"not an approval":               {core.LifecycleHookSpec{Name: "migrate", Type: core.HookApproval}, old, old, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldWithHooks(t, test.hook)
			w.passWithRuns("dev-a", test.a)
			w.passWithRuns("dev-b", test.b)
			w.wantStages("dev:2:Soaking prod:1:Passed")
			assert.Equal(t, test.want, w.untestedHooks())
		})
	}
}

func TestAHookIsUntestedUntilAMemberRunsIt(t *testing.T) {
	w := newWorldWithHooks(t, migration("new", "sync.changed"))
	w.passWithRuns("dev-a", runOfMigration("old", core.HookSucceeded))
	w.pass("dev-b")
	require.NoError(t, w.request("bo", core.FleetActionPromote, "dev", 2))
	assert.Equal(t, untestedMigration, w.untestedHooks(), "after a promotion")

	w.push()
	w.pass("dev-a", "dev-b")
	w.install()
	assert.Equal(t, untestedMigration, w.untestedHooks(), "after a commit that starts no sync")

	w.fail("dev-a")
	assert.Equal(t, untestedMigration, w.untestedHooks(), "while the only member with a run is not Ready")
	w.passWithRuns("dev-a", runOfMigration("new", core.HookSucceeded))
	assert.Empty(t, w.untestedHooks())
}

func TestTheListOfUntestedHooksIsLimited(t *testing.T) {
	var hooks []core.LifecycleHookSpec
	for i := range maxUntestedHooks + 1 {
		hooks = append(hooks, core.LifecycleHookSpec{Name: fmt.Sprint("hook-", i), Type: core.HookPod})
	}
	w := newWorldWithHooks(t, hooks...)
	w.pass("dev-a", "dev-b")
	assert.Len(t, w.untestedHooks(), maxUntestedHooks)
}
