package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// createdBy returns the metadata of a Sync hook that a sync of the Release with this UID created.
func createdBy(releaseUID, sync string) string {
	return "labels: {" + core.LabelOwnerUID + ": " + releaseUID + "}, annotations: {" + annotationSync + ": '" + sync + "'}"
}

func TestWhichSyncHooksAreReplaced(t *testing.T) {
	const (
		pvc            = "PersistentVolumeClaim"
		hook           = "annotations: {argocd.argoproj.io/hook: Sync}"
		hookWithPolicy = "annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: BeforeHookCreation}"
		cannotRun      = "cannot run again: the existing object is not deleted because "
	)
	for name, test := range map[string]struct {
		kind string
		// live and desired are fields of the metadata.
		live, desired string
		liveIsMissing bool
		want          outcome
		wantMessage   string
	}{
		"a hook that does not exist is created":            {kind: "Job", liveIsMissing: true, want: applied},
		"a retry does not replace the hook of this sync":   {kind: "Job", live: createdBy("ours", "2"), want: applied},
		"the hook of an earlier sync is replaced":          {kind: "Job", live: createdBy("ours", "1"), want: deleteFirst},
		"the hook of a deleted Release is replaced":        {kind: "Job", live: createdBy("deleted", "2"), want: deleteFirst},
		"a ConfigMap of an earlier sync is replaced":       {kind: "ConfigMap", live: createdBy("ours", "1"), want: deleteFirst},
		"a Job of another Release is an error":             {kind: "Job", live: createdBy("theirs", "2"), want: failed, wantMessage: cannotRun},
		"a protected Job is an error":                      {kind: "Job", live: keep, want: failed, wantMessage: cannotRun},
		"a Pod that its new manifest protects is an error": {kind: "Pod", desired: keep, want: failed, wantMessage: cannotRun},
		"a protected ConfigMap is updated in place":        {kind: "ConfigMap", live: keep, want: applied},
		"a Namespace is updated in place":                  {kind: "Namespace", live: hookWithPolicy, desired: hookWithPolicy, want: applied},

		"a PVC without a delete policy is updated in place":         {kind: pvc, live: hook, desired: hook, want: applied},
		"a PVC with BeforeHookCreation is replaced":                 {kind: pvc, live: hookWithPolicy, desired: hookWithPolicy, want: deleteFirst},
		"a PVC whose manifest adds the policy is updated in place":  {kind: pvc, live: hook, desired: hookWithPolicy, want: applied},
		"a PVC whose manifest drops the policy is updated in place": {kind: pvc, live: hookWithPolicy, desired: hook, want: applied},
		"a PVC that is not a hook does not get a delete policy":     {kind: pvc, desired: hookWithPolicy, want: failed, wantMessage: pvc + " shop/web"},
	} {
		t.Run(name, func(t *testing.T) {
			desired := newObject(t, test.kind, test.desired)
			object := rendered(t, desired)
			object.PerSync = &manifest.PerSync{}
			server := &fakeServer{kind: desired.GroupVersionKind()}
			if !test.liveIsMissing {
				server.live = newObject(t, test.kind, "uid: old, "+test.live)
			}

			_, err := newApplier(t, server, core.SyncOptions{}).Apply(t.Context(), object)
			require.Equal(t, test.want, outcomeOf(err), "the error is: %v", err)
			var wantWrites []string
			switch test.want {
			case applied:
				wantWrites = []string{"apply"}
			case deleteFirst:
				assert.Equal(t, &DeletionRequiredError{ObjectDeletion: deletion.NewEntry(object.Ref, "old", core.CauseHookReplaced)}, err)
			case failed:
				require.ErrorContains(t, err, test.wantMessage)
			}
			assert.Equal(t, wantWrites, server.writes)
		})
	}
}

func TestASyncHookWaitsForATerminatingObjectEvenIfItIsProtected(t *testing.T) {
	live := newObject(t, "Job", "uid: old, deletionTimestamp: '2026-01-02T03:04:05Z', finalizers: [a.io/one, a.io/two], "+keep)
	object := rendered(t, newObject(t, "Job", ""))
	object.PerSync = &manifest.PerSync{}

	_, err := newApplier(t, &fakeServer{kind: live.GroupVersionKind(), live: live}, core.SyncOptions{}).Apply(t.Context(), object)
	assert.Equal(t, &DeletionRequiredError{
		ObjectDeletion: deletion.NewEntry(object.Ref, "old", core.CauseHookReplaced), Terminating: true, Finalizers: []string{"a.io/one", "a.io/two"},
	}, err)
	assert.EqualError(t, err, "waiting for the earlier Job shop/web to finish terminating; it has the finalizers a.io/one, a.io/two")
}

func TestWhichObjectsAreWrittenForAHook(t *testing.T) {
	const createdForHook = "annotations: {" + annotationForHook + ": 'true'}"
	const ours = "labels: {" + core.LabelOwnerUID + ": ours}"
	for name, test := range map[string]struct {
		// live contains fields of the metadata.
		live          string
		liveIsMissing bool
		wantWrites    []string
	}{
		"a missing object is created":                         {liveIsMissing: true, wantWrites: []string{"apply"}},
		"an object that was created for a hook is updated":    {live: ours + ", " + createdForHook, wantWrites: []string{"apply"}},
		"an object that a wave has applied is not changed":    {live: ours},
		"an object for another Release's hook is not changed": {live: anotherRelease + ", " + createdForHook},
		"an object that convoy did not create is not changed": {},
	} {
		t.Run(name, func(t *testing.T) {
			secret := newObject(t, "Secret", "")
			server := &fakeServer{kind: secret.GroupVersionKind()}
			if !test.liveIsMissing {
				server.live = newObject(t, "Secret", test.live)
			}
			require.NoError(t, newApplier(t, server, core.SyncOptions{}).EnsureForHook(t.Context(), rendered(t, secret)))
			assert.Equal(t, test.wantWrites, server.writes)
		})
	}
}

func TestACRDIsAppliedAgainForAHookOnlyIfItHasChanged(t *testing.T) {
	const kind = "CustomResourceDefinition"
	for appliedDigest, wantWrites := range map[string][]string{"current": nil, "earlier": {"apply"}} {
		t.Run(appliedDigest, func(t *testing.T) {
			live := newObject(t, kind, "labels: {"+core.LabelOwnerUID+": ours}, annotations: {"+annotationForHook+": "+appliedDigest+"}")
			server, crd := &fakeServer{kind: live.GroupVersionKind(), live: live}, rendered(t, newObject(t, kind, ""))
			crd.Digest = "current"
			require.NoError(t, newApplier(t, server, core.SyncOptions{}).EnsureForHook(t.Context(), crd))
			assert.Equal(t, wantWrites, server.writes)
		})
	}
}
