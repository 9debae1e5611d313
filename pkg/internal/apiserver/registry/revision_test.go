package registry

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// newPart returns one of the two parts of a revision of the Release "app". Part 0 is the head.
func newPart(number int64, part int32, changes ...func(*core.ReleaseRevision)) *core.ReleaseRevision {
	release := newRelease()
	meta := storedMeta(revision.Name(release, number, part))
	meta.Labels, meta.Finalizers = map[string]string{core.LabelReleaseUID: string(release.UID)}, []string{core.Finalizer}
	return modified(&core.ReleaseRevision{ObjectMeta: meta, Spec: core.ReleaseRevisionSpec{
		ReleaseName: release.Name, Number: number, RenderRef: renderRef, Part: part, Parts: 2, Encoding: "json+gzip", Data: []byte("data"),
	}}, changes...)
}

func (c client) revisionNames() (names []string) {
	list, err := storeOf("releaserevisions").List(c.ctx, &metainternal.ListOptions{})
	require.NoError(c.t, err)
	for _, part := range list.(*core.ReleaseRevisionList).Items {
		names = append(names, part.Name)
	}
	return names
}

// The numbers of the syncs of the Release that withHistory describes.
const (
	oldSync = iota + 1
	lastHealthySync
	lastSuccessfulSync
	lastAppliedSync
	currentSync
)

func withHistory(r *core.Release) {
	r.Status.LastHealthy, r.Status.LastSuccessful = &core.SyncSummary{Number: lastHealthySync}, &core.SyncSummary{Number: lastSuccessfulSync}
	r.Status.LastApplied = &core.SyncSummary{Number: lastAppliedSync}
	r.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: currentSync}}
}

func TestDeletingARevision(t *testing.T) {
	type part = core.ReleaseRevision
	live, force := newRelease(withHistory), *metav1.NewDeleteOptions(0)
	for name, tc := range map[string]struct {
		// release is nil if the Release no longer exists.
		release *core.Release
		// target is deleted. head is stored too, unless it is nil.
		target, head  *part
		options       metav1.DeleteOptions
		wantProtected bool
	}{
		"the current revision is protected":       {release: live, target: newPart(currentSync, 0), wantProtected: true},
		"an old revision is protected":            {release: live, target: newPart(oldSync, 0), wantProtected: true},
		"a later part is protected with its head": {release: live, target: newPart(oldSync, 1), head: newPart(oldSync, 0), wantProtected: true},
		"a terminating Release still protects":    {release: modified(live, terminating), target: newPart(oldSync, 0), wantProtected: true},
		"a grace period above 0 is not force": {
			release: live, target: newPart(oldSync, 0), options: *metav1.NewDeleteOptions(1), wantProtected: true,
		},

		"force deletes an old revision":             {release: live, target: newPart(oldSync, 0), options: force},
		"force deletes a later part of it":          {release: live, target: newPart(oldSync, 1), head: newPart(oldSync, 0), options: force},
		"force cannot delete the current revision":  {release: live, target: newPart(currentSync, 0), options: force, wantProtected: true},
		"force cannot delete the last applied":      {release: live, target: newPart(lastAppliedSync, 0), options: force, wantProtected: true},
		"force cannot delete the last successful":   {release: live, target: newPart(lastSuccessfulSync, 0), options: force, wantProtected: true},
		"force cannot delete the last healthy":      {release: live, target: newPart(lastHealthySync, 0), options: force, wantProtected: true},
		"force cannot delete a part that is needed": {release: live, target: newPart(currentSync, 1), head: newPart(currentSync, 0), options: force, wantProtected: true},

		"a revision of a deleted Release is deleted": {target: newPart(currentSync, 0)},
		"a revision of an earlier Release with the same name is deleted": {
			release: modified(live, func(r *core.Release) { r.UID = "newer" }), target: newPart(currentSync, 0),
		},
		"a revision without the finalizer is deleted": {release: live, target: newPart(currentSync, 0, func(p *part) { p.Finalizers = nil })},
		"a part without a head is deleted":            {release: live, target: newPart(currentSync, 1)},
		"a part that its head does not count is deleted": {
			release: live, target: newPart(currentSync, 1), head: newPart(currentSync, 0, func(p *part) { p.Spec.Parts = 1 }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			if tc.release != nil {
				seed(c, "releases", tc.release)
			}
			if tc.head != nil {
				seed(c, "releaserevisions", tc.head)
			}
			stored := seed(c, "releaserevisions", tc.target)

			err := c.delete("releaserevisions", stored.Name, tc.options)

			if got := get[part](c, "releaserevisions", stored.Name); tc.wantProtected {
				assert.Equal(t, conflict, outcome(err))
				require.ErrorContains(t, err, "kubectl delete releaserevision "+stored.Name+" -n "+c.namespace+" --force")
				assert.Equal(t, stored, got, "a protected revision must not get a deletionTimestamp")
			} else {
				require.NoError(t, err)
				assert.Nil(t, got)
			}
		})
	}
}

func TestAnUnprotectedRevisionIsDeletedWithoutAnUpdate(t *testing.T) {
	c := newClient(t)
	stored := seed(c, "releaserevisions", newPart(oldSync, 0))
	events, err := storeOf("releaserevisions").Watch(c.ctx, &metainternal.ListOptions{ResourceVersion: stored.ResourceVersion})
	require.NoError(t, err)
	defer events.Stop()

	require.NoError(t, c.delete("releaserevisions", stored.Name, metav1.DeleteOptions{}))

	assert.Equal(t, watch.Deleted, (<-events.ResultChan()).Type, "a full etcd accepts only deletions")
}

func TestAnUnprotectedRevisionWaitsOnlyForOtherFinalizers(t *testing.T) {
	const other = "example.com/other"
	c := newClient(t)
	stored := seed(c, "releaserevisions", newPart(oldSync, 0, func(p *core.ReleaseRevision) { p.Finalizers = []string{core.Finalizer, other} }))

	require.NoError(t, c.delete("releaserevisions", stored.Name, metav1.DeleteOptions{}))

	got := get[core.ReleaseRevision](c, "releaserevisions", stored.Name)
	require.NotNil(t, got)
	assert.NotNil(t, got.DeletionTimestamp)
	assert.Equal(t, []string{other}, got.Finalizers)
}

func TestADeletionThatIsNotAdmittedOrIsADryRunKeepsTheRevision(t *testing.T) {
	c, errDenied := newClient(t), errors.New("denied by admission")
	stored := seed(c, "releaserevisions", newPart(oldSync, 0))

	_, _, err := served["releaserevisions"].(rest.GracefulDeleter).Delete(c.ctx, stored.Name,
		func(context.Context, runtime.Object) error { return errDenied }, &metav1.DeleteOptions{})
	require.ErrorIs(t, err, errDenied)
	require.NoError(t, c.delete("releaserevisions", stored.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))

	assert.Equal(t, stored, get[core.ReleaseRevision](c, "releaserevisions", stored.Name))
}

// The namespace controller repeats this request until no revisions remain.
func TestDeletingAllRevisionsKeepsTheProtectedOnesUntilTheReleaseIsDeleted(t *testing.T) {
	c := newClient(t)
	deleteAll := func() []core.ReleaseRevision {
		deleted, err := served["releaserevisions"].(rest.CollectionDeleter).DeleteCollection(c.ctx, rest.ValidateAllObjectFunc, &metav1.DeleteOptions{}, nil)
		require.NoError(t, err)
		return deleted.(*core.ReleaseRevisionList).Items
	}
	release := seed(c, "releases", newRelease(withHistory, terminating))
	protected := seed(c, "releaserevisions", newPart(currentSync, 0))
	seed(c, "releaserevisions", newPart(oldSync, 1))

	assert.Len(t, deleteAll(), 1)
	assert.Equal(t, []string{protected.Name}, c.revisionNames())
	assert.Equal(t, protected, get[core.ReleaseRevision](c, "releaserevisions", protected.Name), "a protected revision must not get a deletionTimestamp")

	require.NoError(t, c.update("releases", modified(release, withFinalizers())))
	deleteAll()
	assert.Empty(t, c.revisionNames())
}

func TestUpdatingARevision(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*core.ReleaseRevision)
		want   string
	}{
		"the data is immutable":        {func(p *core.ReleaseRevision) { p.Spec.Data = []byte("other") }, invalid("spec", field.ErrorTypeForbidden)},
		"the Release is immutable":     {func(p *core.ReleaseRevision) { p.Spec.ReleaseName = "other" }, invalid("spec", field.ErrorTypeForbidden)},
		"the finalizer can be removed": {func(p *core.ReleaseRevision) { p.Finalizers = nil }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			stored := seed(c, "releaserevisions", newPart(currentSync, 0))
			assert.Equal(t, tc.want, outcome(c.update("releaserevisions", modified(stored, tc.change))))
		})
	}
}

func TestCreatingARevisionReservesSpace(t *testing.T) {
	errFull := errors.New("the store is full")
	for name, tc := range map[string]struct {
		part                     *core.ReleaseRevision
		reserveErr               error
		want                     string
		wantRemaining, wantFreed bool
	}{
		"the head is written last, so nothing remains": {part: newPart(1, 0), wantFreed: true},
		"an earlier write also counts the other parts": {part: newPart(1, 1), wantRemaining: true, wantFreed: true},
		"a full store rejects the revision":            {part: newPart(1, 0), reserveErr: errFull, want: errFull.Error()},
		"a failed write frees its reservation": {
			part: newPart(1, 0, func(p *core.ReleaseRevision) { p.Spec.Encoding = "" }),
			want: invalid("spec.encoding", field.ErrorTypeRequired), wantFreed: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, freed := newClient(t), false
			c.ctx = context.WithValue(c.ctx, reserveKey{}, ReserveFunc(func(_ context.Context, size, remaining int64) (func(), error) {
				assert.Greater(t, size, int64(len(tc.part.Spec.Data)))
				assert.Equal(t, tc.wantRemaining, remaining > 0)
				return func() { freed = true }, tc.reserveErr
			}))

			assert.Equal(t, tc.want, outcome(c.create("releaserevisions", tc.part)))
			assert.Equal(t, tc.wantFreed, freed)
			assert.Equal(t, tc.want == "", len(c.revisionNames()) == 1)
		})
	}
}
