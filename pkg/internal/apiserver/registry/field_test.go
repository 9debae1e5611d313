package registry

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestASubresourceChangesOnlyItsOwnField(t *testing.T) {
	changeEverything := all(withHook("new"), withMutation, withPin, suspended, withFinalizers("example.com/other"), func(r *core.Release) {
		r.Labels, r.Annotations = map[string]string{"team": "other"}, map[string]string{"note": "changed"}
		r.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "other", UID: "other"}}
		r.Generation, r.Spec.ClusterRef.Name = 7, "other"
		r.Status = core.ReleaseStatus{ObservedGeneration: 7, Requests: []core.Request{{ID: 9, Action: core.ActionSkip, User: "admin"}}}
	})
	// Each function applies the expected change to want. It copies the timestamps that the server sets from got.
	for path, wantChange := range map[string]func(want, got *core.Release){
		"releases/lifecycle": func(want, got *core.Release) {
			withHook("new")(want)
			want.Annotations[core.AnnotationReconcileRequestedAt] = got.Annotations[core.AnnotationReconcileRequestedAt]
		},
		"releases/mutations": func(want, _ *core.Release) {
			withMutation(want)
			want.Generation++
		},
		"releases/pin": func(want, got *core.Release) {
			want.Pin = &core.Pin{RenderRef: renderRef, Reason: "incident", PinnedBy: "ann", PinnedAt: got.Pin.PinnedAt}
			want.Generation++
		},
		"releases/status": func(want, _ *core.Release) { want.Status.ObservedGeneration = 7 },
	} {
		for state, change := range map[string]func(*core.Release){"an active": nil, "a terminating": terminating} {
			t.Run(path+" of "+state+" Release", func(t *testing.T) {
				c := newClient(t)
				want := seed(c, "releases", newRelease(change, withHook("old"), withAnnotation("note", "kept"), func(r *core.Release) {
					r.Status.Requests = []core.Request{{ID: 1, Action: core.ActionSync, User: "bob"}}
				}))

				require.NoError(t, c.update(path, modified(want, changeEverything)))

				got := c.release()
				wantChange(want, got)
				want.ResourceVersion = got.ResourceVersion
				assert.Equal(t, want, got)
			})
		}
	}
}

func TestASubresourceCannotCreateOrDeleteARelease(t *testing.T) {
	for _, path := range []string{"releases/lifecycle", "releases/mutations", "releases/pin", "releases/status"} {
		t.Run(path, func(t *testing.T) {
			c := newClient(t)
			const forceAllowCreate = true // Server-side apply sets this.
			_, _, err := served[path].(rest.Updater).Update(c.ctx, "app", rest.DefaultUpdatedObjectInfo(newRelease()),
				rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, forceAllowCreate, &metav1.UpdateOptions{})

			assert.Equal(t, "NotFound", outcome(err))
			assert.Nil(t, c.release())
			assert.NotImplements(t, (*rest.GracefulDeleter)(nil), served[path])
			assert.NotImplements(t, (*rest.Creater)(nil), served[path]) //nolint:misspell // The library's spelling.
		})
	}
}

func TestAPatchWithTheUIDOfAnEarlierReleaseIsRejected(t *testing.T) {
	c := newClient(t)
	stored := seed(c, "releases", newRelease())
	// Unlike a PUT, a patch has no UID precondition.
	patch := rest.DefaultUpdatedObjectInfo(nil, replaceWith(modified(stored, withHook("migrate"), func(r *core.Release) { r.UID = "earlier" })))

	_, _, err := served["releases/lifecycle"].(rest.Updater).Update(c.ctx, "app", patch,
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, &metav1.UpdateOptions{})

	assert.Equal(t, invalid("metadata.uid", field.ErrorTypeInvalid), outcome(err))
	assert.Equal(t, stored, c.release())
}

func replaceWith(obj runtime.Object) rest.TransformFunc {
	return func(context.Context, runtime.Object, runtime.Object) (runtime.Object, error) { return obj, nil }
}

func TestEachControllerWritesOnlyItsOwnStatusFields(t *testing.T) {
	status := func(syncerField, executorField int64) core.ReleaseStatus {
		return core.ReleaseStatus{LastHandledSyncRequest: syncerField, LastHandledHookAction: executorField}
	}
	for name, tc := range map[string]struct {
		verb, manager string
		change        func(*core.Release)
		want          string
		wantStatus    core.ReleaseStatus
	}{
		"the syncer keeps the executor's fields": {verb: "update", manager: protocol.SyncerManager, wantStatus: status(2, 1)},
		"the executor keeps the syncer's fields": {verb: "update", manager: protocol.ExecutorManager, wantStatus: status(1, 2)},
		"another manager replaces the status":    {verb: "update", manager: "kubectl", wantStatus: status(2, 2)},
		"a patch is not merged again":            {verb: "patch", manager: protocol.SyncerManager, wantStatus: status(2, 2)},
		"a controller that is newer than the server is rejected": {
			verb: "update", manager: protocol.SyncerManager, change: withAnnotation("convoy.kumodo.io/status-version", "1000"),
			want: "ServiceUnavailable", wantStatus: status(1, 1),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.ctx = request.WithRequestInfo(c.ctx, &request.RequestInfo{Verb: tc.verb})
			stored := seed(c, "releases", newRelease(func(r *core.Release) { r.Status = status(1, 1) }))
			body := modified(stored, protocol.MarkStatusVersion, tc.change, func(r *core.Release) { r.Status = status(2, 2) })

			assert.Equal(t, tc.want, outcome(c.updateWith("releases/status", body, &metav1.UpdateOptions{FieldManager: tc.manager})))
			assert.Equal(t, tc.wantStatus, c.release().Status)
			assert.Empty(t, c.release().Annotations)
		})
	}
}
