package admission

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func removeFinalizers(release *core.Release) { release.Finalizers = nil }

func TestPermissionsToChangeHooks(t *testing.T) {
	addHook := withLifecycle(core.ReleaseLifecycle{PreSync: hooks("migrate")})
	hooked := newRelease(addHook)
	permissionCases{
		"creating a Release without hooks needs nothing": {create(newRelease()), nil},
		"creating a Release with hooks":                  {create(hooked), needs(updateLifecycle)},
		"adding a hook":                                  {update(newRelease(), addHook), needs(updateLifecycle)},
		"removing all hooks":                             {update(hooked, withLifecycle(core.ReleaseLifecycle{})), needs(updateLifecycle)},
		"changing a field of a hook": {
			update(hooked, func(r *core.Release) { r.Lifecycle.PreSync[0].OnFailure = core.FailureFail }), needs(updateLifecycle),
		},
		"moving a hook to another phase": {
			update(hooked, withLifecycle(core.ReleaseLifecycle{PostSync: hooks("migrate")})), needs(updateLifecycle),
		},
		"changing only the spec needs nothing": {update(hooked, func(r *core.Release) { r.Spec.Suspend = true }), nil},
		"an empty list of hooks is the same as no list": {
			update(hooked, func(r *core.Release) { r.Lifecycle.PostSync = []core.LifecycleHookSpec{} }), nil,
		},
		"a write to releases/lifecycle is not checked a second time": {update(newRelease(), addHook).to("lifecycle"), nil},
	}.run(t)
}

func TestPermissionsToRemoveTheFinalizer(t *testing.T) {
	preDelete := withLifecycle(core.ReleaseLifecycle{PreDelete: hooks("backup")})
	deleting := func(r *core.Release) { r.DeletionTimestamp = new(metav1.Unix(1, 0)) }
	removeFrom := func(changes ...func(*core.Release)) request { return update(newRelease(changes...), removeFinalizers) }
	permissionCases{
		"a Release without hooks needs nothing":        {removeFrom(), nil},
		"a Release with only sync hooks needs nothing": {removeFrom(withLifecycle(core.ReleaseLifecycle{PreSync: hooks("migrate")})), nil},
		"a Release with a preDelete hook":              {removeFrom(preDelete), needs(createHookAction)},
		"a Release with a postDelete hook": {
			removeFrom(withLifecycle(core.ReleaseLifecycle{PostDelete: hooks("notify")})), needs(createHookAction),
		},
		"a Release with a delete hook in its chart": {removeFrom(withChartHooks(core.PhasePreDelete)), needs(createHookAction)},
		"a Release that is being deleted":           {removeFrom(preDelete, deleting), needs(createHookAction)},
		"the stored hooks count if the same write removes them": {
			update(newRelease(preDelete), removeFinalizers, withLifecycle(core.ReleaseLifecycle{})), needs(createHookAction, updateLifecycle),
		},
		"the stored chart hooks count if the same write clears the status": {
			update(newRelease(withChartHooks(core.PhasePostDelete)), removeFinalizers, func(r *core.Release) { r.Status = core.ReleaseStatus{} }),
			needs(createHookAction),
		},
		"removing a different finalizer needs nothing": {
			update(
				newRelease(preDelete, func(r *core.Release) { r.Finalizers = append(r.Finalizers, "example.com/other") }),
				func(r *core.Release) { r.Finalizers = []string{core.Finalizer} }),
			nil,
		},
		"a Release that no longer has the finalizer needs nothing": {removeFrom(preDelete, deleting, removeFinalizers), nil},
		"a subresource ignores finalizers, so it needs nothing":    {removeFrom(preDelete).to("status"), nil},
	}.run(t)
}
