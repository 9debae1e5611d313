package syncplan

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

const (
	// keptObject has the annotation helm.sh/resource-policy: keep.
	keptObject = "data"
	// brokenDigest is the digest of an object that never becomes healthy.
	brokenDigest = "web-broken"
)

// commits are the renders that the source can have. They have up to three waves, and each drops objects that another has.
var commits = []objects{
	{dataPVC(), configMap("settings", "v1"), inWave(1, core.WaitForHealthy, "web", "v1"), inWave(2, "", "worker", "v1")},
	{configMap("settings", "v2"), inWave(1, core.WaitForHealthy, "cache", "v1"), inWave(1, core.WaitForHealthy, "web", "v2")},
	{configMap("settings", "v1"), inWave(1, "", "web", "broken"), inWave(2, core.WaitForHealthy, "worker", "v2")},
	{configMap("cache", "v1"), inWave(1, "", "web", "broken")},
	{configMap("web", "v1")},
}

// render returns what the source renders to for a version of the Release.
func (m *model) render(release *core.Release) manifest.Render {
	render := renderOf(commits[m.commit]...)
	render.Ref += release.Spec.TargetNamespace
	return render
}

func (m *model) runSyncer() {
	release := m.versions[m.staleIndex(len(m.versions), m.syncerWrote)]
	m.source = m.render(release)
	// A conflict ends the reconcile, as it does in the syncer.
	if crashed := recoverFromCrash(func() { _, _ = m.drive(release, modelSyncer{m, release.ResourceVersion}) }); crashed {
		m.driftChecks, m.watched = nil, maps.Clone(m.objects)
	}
}

// modelSyncer is the World of the real syncer loop.
type modelSyncer struct {
	*model
	// read is the resourceVersion that the reconcile has started from.
	read string
}

func (m modelSyncer) Observe(_ context.Context, refs []manifest.Ref) map[manifest.Ref]Observation {
	if !m.chance("stale watch", 4) {
		m.watched = maps.Clone(m.objects)
	}
	return observe(m.watched, refs)
}

func (m modelSyncer) Store(_ context.Context, input Input) (*core.Release, error) {
	// A StoreStatus step comes before the checks.
	if input.last.Verb != StoreStatus && (m.isWindowClosed() || m.dependencyWait != nil) && protocol.NextSyncDue(input.Release) &&
		input.Release.Status.Render.RenderRef != ptr.Deref(input.Release.Status.LastHealthy, core.SyncSummary{}).RenderRef {
		m.t.Fatalf("the status says that the next sync is due, although a check holds it back")
	}
	return m.store(input.Release, input.Release.Status)
}

func (m modelSyncer) Confirm(_ context.Context) error {
	if m.read != m.latest().ResourceVersion {
		return errConflict
	}
	return nil
}

func (m modelSyncer) Do(ctx context.Context, input Input, step Step) (Outcome, error) {
	m.between()
	// The real store does not replace a revision, and the API server does not remove the finalizer, for an outdated Release.
	writesAPI := slices.Contains([]Verb{StoreNextSync, RefreshNextSync, StoreRollback, RemoveFinalizer}, step.Verb)
	if writesAPI && input.Release.ResourceVersion != m.latest().ResourceVersion {
		return Outcome{}, errConflict
	}
	m.checkStep(input, step)
	m.verbs[step.Verb]++

	clear(m.failures)
	if len(step.Objects) > 0 && m.chance("request fails", 6) {
		m.failures[string(step.Verb)+" "+rapid.SampledFrom(step.Objects).Draw(m.t, "failing").Name] = Failure{Message: "rejected"}
	}
	before := maps.Clone(m.objects)
	outcome, err := m.fakeWorld.Do(ctx, input, step)
	m.recordWrites(input, step, outcome, before)

	m.between()
	if step.Verb == Delete && m.chance("response lost", 5) {
		return Outcome{Failures: []Failure{{Message: "timeout"}}}, nil
	}
	return outcome, err
}

// recordWrites gives the objects that a step has changed their first health, and records the step for the invariants.
func (m modelSyncer) recordWrites(input Input, step Step, outcome Outcome, before map[string]fakeObject) {
	for uid, deleted := range outcome.Deleted {
		if deleted && step.Verb == Delete {
			m.deleted.Insert(uid)
		}
	}
	if step.Verb == Apply {
		m.recordSkipped(input, step.Objects[:outcome.Applied], step.Skip)
	}
	for _, object := range step.Objects {
		if _, wasApplied := outcome.DriftChecks[object.ID()]; !wasApplied || !step.Verb.ChangesCluster() {
			continue
		}
		m.update(object.Name, func(live *fakeObject) {
			if live.Keep, live.Health = object.Name == keptObject, progressing; before[object.Name].digest == object.Digest {
				live.Health = before[object.Name].Health
			}
		})
		if m.objects[object.Name].Health == (Health{}) {
			m.wasHealthy.Insert(syncObject{input.Content.Number, object.Name})
		}
		// The real watch cache also gets the response to each write.
		m.watched[object.Name] = m.objects[object.Name]
		if step.Verb == Apply {
			m.applied.Insert(syncObject{input.Content.Number, object.Name})
			m.lastApplyingSync = input.Content.Number
		}
	}
}

// recordSkipped counts the objects that a wave has skipped as applied. The watch must have shown them as they are rendered.
func (m modelSyncer) recordSkipped(input Input, objects []manifest.Object, skipped sets.Set[manifest.Ref]) {
	for _, object := range objects {
		if !skipped.Has(object.Ref) {
			continue
		}
		seen := input.Live[object.Ref]
		if seen.Version != string(seen.UID)+object.Digest {
			m.t.Fatalf("%s is skipped although the watch shows another version of it", object.Ref)
		}
		m.applied.Insert(syncObject{input.Content.Number, object.Name})
		if seen.Health == (Health{}) || m.objects[object.Name].Health == (Health{}) {
			m.wasHealthy.Insert(syncObject{input.Content.Number, object.Name})
		}
		if live, found := m.objects[object.Name]; found {
			live.sync = input.Content.Number
			m.objects[object.Name] = live
		}
	}
}
