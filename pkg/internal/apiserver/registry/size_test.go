package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func releaseOfSize(size int) *core.Release {
	return &core.Release{Mutations: []core.Mutation{{Inline: []string{strings.Repeat("x", size)}}}}
}

func managerOfSize(size int) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{Manager: strings.Repeat("m", size)}
}

func TestValidateSize(t *testing.T) {
	const small, nearLimit, aboveLimit = 100, maxObjectSize - 1000, 1_570_000
	annotate := func(key string, size int) func(*core.Release) {
		return func(r *core.Release) { r.Annotations = map[string]string{key: strings.Repeat("x", size)} }
	}
	request := func(request core.Request) func(*core.Release) {
		return func(r *core.Release) { r.Status.Requests = append(r.Status.Requests, request) }
	}
	addManager := func(size int) func(*core.Release) {
		return func(r *core.Release) { r.ManagedFields = append(r.ManagedFields, managerOfSize(size)) }
	}
	overrides := core.SyncOverrides{Info: []core.NameValue{{Value: strings.Repeat("x", 20<<10)}}}
	for name, c := range map[string]struct {
		size    int
		change  func(*core.Release)
		allowed bool
	}{
		"a Release cannot grow past the limit":            {size: nearLimit, change: annotate("mine", 1000)},
		"a large status does not count":                   {size: nearLimit, allowed: true, change: func(r *core.Release) { r.Status.LastHandledReconcileAt = strings.Repeat("x", 400<<10) }},
		"managedFields of ordinary size do not count":     {size: nearLimit, allowed: true, change: addManager(60 << 10)},
		"very large managedFields count":                  {size: nearLimit, change: addManager(70 << 10)},
		"a hook's future status entry counts":             {size: nearLimit, change: func(r *core.Release) { r.Lifecycle.PreSync = make([]core.LifecycleHookSpec, 1) }},
		"overrides count for each copy in the status":     {size: nearLimit, change: request(core.Request{Sync: &core.SyncRequestSpec{SyncOverrides: overrides}})},
		"a small Release accepts large overrides":         {size: small, allowed: true, change: request(core.Request{Sync: &core.SyncRequestSpec{SyncOverrides: overrides}})},
		"an oversized Release can shrink":                 {size: aboveLimit, allowed: true, change: func(r *core.Release) { *r = *releaseOfSize(aboveLimit - 1) }},
		"an oversized Release cannot grow":                {size: aboveLimit, change: func(r *core.Release) { *r = *releaseOfSize(aboveLimit + 1) }},
		"an oversized Release accepts a request to skip":  {size: aboveLimit, allowed: true, change: request(core.Request{Action: core.ActionSkip, Reason: strings.Repeat("x", 1024)})},
		"an oversized Release accepts an approval":        {size: aboveLimit, allowed: true, change: annotate(core.AnnotationDeletionApproved, 30)},
		"convoy's annotations count beyond the allowance": {size: aboveLimit, change: annotate(core.AnnotationDeletionApproved, 5000)},
		"an oversized Release can be suspended by a new field manager": {size: aboveLimit, allowed: true, change: func(r *core.Release) {
			r.Spec.Suspend, r.Generation = true, 10
			addManager(200)(r)
		}},
		"the maximum number of hooks fits": {size: small, allowed: true, change: func(r *core.Release) {
			hooks := make([]core.LifecycleHookSpec, 100)
			for i := range hooks {
				hooks[i].Name = fmt.Sprint(strings.Repeat("x", 400), i)
			}
			r.Lifecycle = core.ReleaseLifecycle{PreSync: hooks, PostSync: hooks, SyncFailed: hooks, PreDelete: hooks, PostDelete: hooks}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			old := releaseOfSize(c.size)
			release := old.DeepCopy()
			c.change(release)
			written := release.DeepCopy()
			errs := validateSize(&releaseKind, release, old, field.NewPath("spec"))
			assert.Equal(t, c.allowed, len(errs) == 0, errs)
			assert.True(t, assert.ObjectsAreEqual(written, release), "measuring must not modify the Release")
		})
	}
}
