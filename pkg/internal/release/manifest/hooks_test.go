package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAnnotationsDecideWhetherAnObjectIsAHook(t *testing.T) {
	for annotations, want := range map[string]struct {
		events          []Event
		serial, inWaves bool
	}{
		"":                           {inWaves: true},
		`helm.sh/hook: ""`:           {inWaves: true},
		"helm.sh/hook: crd-install":  {inWaves: true},
		"helm.sh/hook: test":         {},
		"helm.sh/hook: test-success": {},
		"helm.sh/hook: pre-lunch":    {},
		`helm.sh/hook: "Pre-Install, post-upgrade,test"`: {
			events: []Event{{core.PhasePreSync, core.SyncInstall}, {core.PhasePostSync, core.SyncUpgrade}}, serial: true,
		},
		`helm.sh/hook: "post-install,pre-upgrade"`:   {events: []Event{{core.PhasePostSync, core.SyncInstall}, {core.PhasePreSync, core.SyncUpgrade}}, serial: true},
		`helm.sh/hook: "pre-rollback,post-rollback"`: {events: []Event{{core.PhasePreSync, "Rollback"}, {core.PhasePostSync, "Rollback"}}, serial: true},
		`helm.sh/hook: "pre-delete,post-delete"`:     {events: []Event{{Phase: core.PhasePreDelete}, {Phase: core.PhasePostDelete}}, serial: true},
		`argocd.argoproj.io/hook: "PreSync,PostSync,SyncFail"`: {
			events: []Event{{Phase: core.PhasePreSync}, {Phase: core.PhasePostSync}, {Phase: core.PhaseSyncFailed}},
		},
		`argocd.argoproj.io/hook: "PreDelete,PostDelete"`:              {events: []Event{{Phase: core.PhasePreDelete}, {Phase: core.PhasePostDelete}}},
		"argocd.argoproj.io/hook: Sync":                                {inWaves: true},
		`argocd.argoproj.io/hook: "Sync,PostSync"`:                     {events: []Event{{Phase: core.PhasePostSync}}, inWaves: true},
		"argocd.argoproj.io/hook: Skip, helm.sh/hook: pre-install":     {},
		"argocd.argoproj.io/hook: PostSync, helm.sh/hook: pre-install": {events: []Event{{Phase: core.PhasePostSync}}},
		// A chart may deliberately run its tests as Argo CD PostSync hooks.
		"argocd.argoproj.io/hook: PostSync, helm.sh/hook: test": {events: []Event{{Phase: core.PhasePostSync}}},
	} {
		t.Run(annotations, func(t *testing.T) {
			render := rendered(t, object("Job", "a", annotations))
			assert.Equal(t, want.inWaves, len(render.Objects) == 1)
			if want.events == nil {
				assert.Empty(t, render.Hooks)
				return
			}
			require.Len(t, render.Hooks, 1)
			assert.Equal(t, want.events, render.Hooks[0].Events)
			assert.Equal(t, want.serial, render.Hooks[0].Serial)
		})
	}
}

func TestHelmHooksRunInOneKindOfSyncAndArgoCDHooksInEveryKind(t *testing.T) {
	helm := rendered(t, object("Job", "a", "helm.sh/hook: pre-install")).Hooks[0]
	argo := rendered(t, object("Job", "a", "argocd.argoproj.io/hook: PreSync")).Hooks[0]

	assert.True(t, helm.RunsIn(core.PhasePreSync, core.SyncInstall))
	assert.False(t, helm.RunsIn(core.PhasePreSync, core.SyncUpgrade))
	assert.False(t, helm.RunsIn(core.PhasePostSync, core.SyncInstall))
	assert.True(t, argo.RunsIn(core.PhasePreSync, core.SyncInstall))
	assert.True(t, argo.RunsIn(core.PhasePreSync, core.SyncUpgrade))
	assert.False(t, argo.RunsIn(core.PhasePostSync, core.SyncUpgrade))
}

func TestAHooksWeightComesFromTheAnnotationOfItsOwnTool(t *testing.T) {
	const helm, argo = "helm.sh/hook: pre-install, ", "argocd.argoproj.io/hook: PreSync, "
	for annotations, want := range map[string]int32{
		helm:                                  0,
		helm + `helm.sh/hook-weight: "-5"`:    -5,
		helm + `helm.sh/hook-weight: "heavy"`: 0,
		helm + `helm.sh/hook-weight: "1", argocd.argoproj.io/sync-wave: "2"`: 1,
		helm + `argocd.argoproj.io/sync-wave: "2"`:                           2,
		argo + `helm.sh/hook-weight: "1", argocd.argoproj.io/sync-wave: "2"`: 2,
		argo + `helm.sh/hook-weight: "1"`:                                    1,
		// A mutation sets the weight of a hook through convoy's own annotation.
		helm + `helm.sh/hook-weight: "1", convoy.kumodo.io/sync-wave: "3"`:          3,
		argo + `argocd.argoproj.io/sync-wave: "2", convoy.kumodo.io/sync-wave: "3"`: 3,
	} {
		assert.Equal(t, want, rendered(t, object("Job", "a", annotations)).Hooks[0].Weight, annotations)
	}
}

func TestHelmAndArgoCDDeletePoliciesAreRead(t *testing.T) {
	for policy, want := range map[string][]core.HookState{
		"": nil,
		"helm.sh/hook-delete-policy: before-hook-creation":                  nil,
		`helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded"`: {core.HookSucceeded},
		`helm.sh/hook-delete-policy: "hook-failed, hook-succeeded"`:         {core.HookSucceeded, core.HookFailed},
		"argocd.argoproj.io/hook-delete-policy: HookSucceeded":              {core.HookSucceeded},
		"argocd.argoproj.io/hook-delete-policy: HookFailed":                 {core.HookFailed},
	} {
		assert.Equal(t, want, rendered(t, object("Job", "a", "helm.sh/hook: pre-install, "+policy)).Hooks[0].CleanupAfter, policy)
	}
}

func TestDeletePoliciesDoNotApplyToCRDs(t *testing.T) {
	render := rendered(t, widgetCRD("Cluster", "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded"))

	assert.Empty(t, render.Hooks[0].CleanupAfter)
}

func TestHelmHooksAreSortedByWeightThenNameThenKind(t *testing.T) {
	const hook = "helm.sh/hook: pre-install"
	render := rendered(t,
		object("ConfigMap", "a", hook+`, helm.sh/hook-weight: "10"`), object("Job", "z", hook+`, helm.sh/hook-weight: "9"`),
		object("Ingress", "b", hook), object("IngressClass", "b", hook), object("Job", "b", hook), object("RoleBinding", "b", hook),
		object("Role", "b", hook), object("ServiceAccount", "b", hook), object("Job", "a", hook), object("Widget", "b", hook), widgetCRD("Cluster", ""),
	)

	assert.Equal(t, []string{
		"job/a", "serviceaccount/b", "role/b", "rolebinding/b", "job/b", "ingressclass/b", "ingress/b", "widget/b", "job/z", "configmap/a",
	}, hookNames(render))
}

func TestArgoCDHooksOfOneWaveAreSortedByKind(t *testing.T) {
	const hook = "argocd.argoproj.io/hook: PreSync"
	render := rendered(t, object("Job", "a", hook), object("ServiceAccount", "z", hook))

	assert.Equal(t, []string{"serviceaccount/z", "job/a"}, hookNames(render))
}

func TestHooksAreNumberedOnlyIfTheyWouldShareANameInAPhase(t *testing.T) {
	generated := func(phase, rest string) string {
		return withMetadata("Job", "generateName: Seed-, annotations: {argocd.argoproj.io/hook: "+phase+"}", rest)
	}
	together := rendered(t, generated("PreSync", "spec: {backoffLimit: 1}"), generated("PreSync", "spec: {backoffLimit: 2}"))
	apart := rendered(t, object("Job", "a", "helm.sh/hook: pre-install"), object("Job", "a", "helm.sh/hook: pre-upgrade"))

	assert.Equal(t, []string{"job/seed", "job/seed/2"}, hookNames(together))
	assert.Equal(t, []string{"job/a", "job/a"}, hookNames(apart))
}

func TestAnArgoCDSyncHookIsAppliedInItsWave(t *testing.T) {
	const hook = `argocd.argoproj.io/hook: Sync, argocd.argoproj.io/sync-wave: "2"`
	objects := rendered(t,
		object("Job", "named", hook+", argocd.argoproj.io/hook-delete-policy: HookSucceeded"),
		withMetadata("Job", "generateName: seed-, annotations: {"+hook+"}"),
	).Objects

	require.Len(t, objects, 2)
	assert.Equal(t, "seed-"+objects[0].Digest, objects[0].Name)
	assert.Equal(t, &PerSync{Generated: true}, objects[0].PerSync)
	assert.Equal(t, &PerSync{DeleteOnSuccess: true}, objects[1].PerSync)
	assert.Equal(t, int32(2), objects[1].Wave)
}
