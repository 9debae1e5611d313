package chaos

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

// view contains the Releases as they are stored. It also records everything that their statuses and the HookRuns have ever
// reported.
type view struct {
	*storeWatch

	mutex    sync.Mutex
	releases map[types.UID]*core.Release
	// writtenAt contains the revision of the last write to each Release.
	writtenAt map[types.UID]revision
	reported  reported
	// completed counts the syncs that have completed.
	completed int
}

func watchConvoy(t *testing.T) *view {
	v := &view{releases: map[types.UID]*core.Release{}, writtenAt: map[types.UID]revision{}, reported: newReported()}
	v.storeWatch = watchStore(t, "data", []string{"releases", "hookruns", "releasepolicies"}, func(write storedWrite) {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		switch obj := write.object.(type) {
		case *core.HookRun:
			id := runID{types.UID(obj.Labels[core.LabelReleaseUID]), obj.Spec.Run}
			v.reported.records = append(v.reported.records, record{runID: id, at: write.at, spec: obj.Spec, removedFromStore: write.removedFromStore})
		case *extensions.ReleasePolicy:
			if write.created {
				v.reported.policies[obj.Name] = lifetime{createdAt: write.at}
			} else if write.removedFromStore {
				v.reported.policies[obj.Name] = lifetime{createdAt: v.reported.policies[obj.Name].createdAt, deletedAt: write.at}
			}
		case *core.Release:
			if v.recordWrite(obj, write.at); write.removedFromStore {
				delete(v.releases, obj.UID)
			}
		}
	})
	return v
}

func (v *view) recordWrite(release *core.Release, at revision) {
	previous := v.writtenAt[release.UID]
	v.releases[release.UID], v.writtenAt[release.UID] = release, at
	if release.Status.Deletion != nil && v.reported.deletionBeganAfter[release.UID] == 0 {
		v.reported.deletionBeganAfter[release.UID] = previous
	}
	if current := release.Status.LastAttempted; current != nil {
		id := syncID{release.UID, current.Number}
		report := v.reported.syncs[id]
		report.renderRef, report.automaticRollback = current.RenderRef, current.RollbackCause != ""
		report.beganAfter = cmp.Or(report.beganAfter, previous)
		report.pinnedRollback = current.Kind == core.SyncRollback && !report.automaticRollback
		if current.Failure != nil {
			report.lastFailure = current.Failure.Stage
		}
		v.reported.syncs[id] = report
	}
	if last := release.Status.LastSuccessful; last != nil {
		id := syncID{release.UID, last.Number}
		if report := v.reported.syncs[id]; !report.completed {
			report.completed, report.completedAt = true, at
			v.reported.syncs[id] = report
			v.completed++
		}
	}
	for _, run := range allEntries(release) {
		if run.ResourceUID != "" {
			v.reported.runs[run.ResourceUID] = runReport{runID: run.id(release.UID), withdrawn: run.Stopping == core.StopWithdrawal}
		}
	}
}

// get returns nil for a Release that has been deleted, or has not been seen yet.
func (v *view) get(uid types.UID) *core.Release {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.releases[uid]
}

func (v *view) list() []*core.Release {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return slices.Collect(maps.Values(v.releases))
}

func (v *view) syncCount() int {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.completed
}

// earlierRender returns the renderRef of a recently completed sync that differs from the current renderRef, or "" if there is
// none.
func (v *view) earlierRender(release *core.Release) string {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for back := range int64(5) {
		report := v.reported.syncs[syncID{release.UID, syncNumber(release) - back}]
		if report.completed && report.renderRef != release.Status.LastAttempted.RenderRef {
			return report.renderRef
		}
	}
	return ""
}

func (v *view) history(t *testing.T) reported {
	require.NoError(t, v.catchUp(t.Context()))
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return reported{
		syncs: maps.Clone(v.reported.syncs), runs: maps.Clone(v.reported.runs), records: slices.Clone(v.reported.records),
		policies: maps.Clone(v.reported.policies), deletionBeganAfter: maps.Clone(v.reported.deletionBeganAfter),
	}
}
