package syncplan

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// fakeWorld is a World in memory, with one Release, its revisions, its source and its cluster.
type fakeWorld struct {
	now       time.Time
	release   *core.Release
	isGone    bool
	revisions map[int64]*revision.Content
	source    manifest.Render
	// objects are the live objects by name, and lastVersion is the last resourceVersion that one of them got.
	objects     map[string]fakeObject
	lastVersion int
	driftChecks DriftChecks

	// policies all select the Release. They are sorted by name.
	policies       []extensions.ReleasePolicy
	dependencyWait *dependency.Wait

	// health holds the health that an object gets when it is applied, by the object's digest. The default is healthy.
	health map[string]Health
	// failures makes requests fail. The key is a verb and the name of an object, such as "Apply web".
	failures map[string]Failure
	// outcomes replaces the outcome of every step with a verb.
	outcomes map[Verb]Outcome
	// editInput changes the Input that a reconcile starts with.
	editInput func(*Input)

	// steps describes the steps and the writes of the last reconcile.
	steps []string
}

type fakeObject struct {
	Observation
	// digest is that of the rendered object that was applied, and sync is the number of the sync that applied it.
	digest string
	sync   int64
}

func newFakeWorld(objects ...manifest.Object) *fakeWorld {
	return &fakeWorld{
		now: epoch, release: newRelease(), revisions: map[int64]*revision.Content{}, source: renderOf(objects...), objects: map[string]fakeObject{},
		health: map[string]Health{}, failures: map[string]Failure{}, outcomes: map[Verb]Outcome{}, editInput: func(*Input) {},
	}
}

func (w *fakeWorld) revision(number int64) *revision.Content {
	return cmp.Or(w.revisions[number], &revision.Content{})
}

// drive gathers an Input for a version of the Release, and runs the real loop.
func (w *fakeWorld) drive(release *core.Release, world World) (Decision, error) {
	current := protocol.CurrentSync(release).Number
	input := Input{
		Release: release, DriftChecks: w.driftChecks, GiveUpAfter: time.Hour, Policies: Policies{All: w.policies, Selected: w.policies},
		Revisions: Revisions{Content: w.revision(current), ContentLost: w.revision(current).Number != current, Deployed: w.revision(DriftBaseline(release))},
	}
	if NeedsRender(release) {
		input.Render = &RenderResult{Revision: "1.0.0", Origin: w.source.Ref, LastApplied: w.revision(protocol.DeployedSync(release).Number)}
		// Like the real renderer, this one renders only if something has changed.
		known := ptr.Deref(release.Status.Render, core.RenderStatus{})
		if known.Origin != w.source.Ref || known.ObservedGeneration != release.Generation || known.Failure != nil || protocol.PendingSyncRequest(release) != nil {
			input.Render.Rendered = &revision.Rendered{Render: w.source, Inputs: w.source.Ref, Revision: "1.0.0", Kind: core.SyncInstall}
		}
	}
	w.editInput(&input)
	if MayBeginSync(release, input.Render) {
		input.DependencyWait = w.dependencyWait
	}
	w.steps = nil
	decision, err := Reconcile(context.Background(), input, world)
	w.driftChecks = decision.DriftChecks
	return decision, err
}

func (w *fakeWorld) Time() time.Time {
	return w.now
}

func (w *fakeWorld) Observe(_ context.Context, refs []manifest.Ref) map[manifest.Ref]Observation {
	return observe(w.objects, refs)
}

func observe(objects map[string]fakeObject, refs []manifest.Ref) map[manifest.Ref]Observation {
	live := map[manifest.Ref]Observation{}
	for _, ref := range refs {
		live[ref] = objects[ref.Name].Observation
	}
	return live
}

func (w *fakeWorld) Store(_ context.Context, input Input) (*core.Release, error) {
	w.steps, w.release = append(w.steps, "store"), input.Release.DeepCopy()
	return w.release.DeepCopy(), nil
}

func (w *fakeWorld) Confirm(context.Context) error {
	w.steps = append(w.steps, "confirm")
	return nil
}

func (w *fakeWorld) Do(_ context.Context, input Input, step Step) (Outcome, error) {
	w.steps = append(w.steps, describeStep(step))
	if outcome, replaced := w.outcomes[step.Verb]; replaced {
		return outcome, nil
	}
	switch step.Verb {
	case StoreNextSync:
		return w.storeNextSync(input, &revision.Content{Rendered: *step.Rendered}, step.IsRollback), nil
	case RefreshNextSync:
		return w.storeNextSync(input, w.revisions[input.Release.Status.Render.Number], false), nil
	case StoreRollback:
		return w.storeNextSync(input, w.revisions[input.Release.Status.LastHealthy.Number], true), nil
	case RemoveFinalizer:
		w.isGone = true
	case DryRunRequest:
		return Outcome{DryRun: &core.DryRunStatus{RenderRef: step.Rendered.Render.Ref}}, nil
	case CheckOtherReleases:
		return Outcome{Others: &OtherReleases{}}, nil
	case StoreComparison:
		return Outcome{Comparison: step.Comparison}, nil
	case CheckDeletions, Delete:
		return w.delete(input, step), nil
	case DryRun, Apply, Repair, CheckDrift:
		return w.send(input, step), nil
	case RestoreJobTTL:
		for _, job := range step.Jobs {
			w.update(job.Name, func(object *fakeObject) { object.DeferredTTL = nil })
		}
	}
	return Outcome{}, nil
}

// describeStep returns the verb of a step, and the names of its objects.
func describeStep(step Step) string {
	words := []string{string(step.Verb)}
	for _, object := range step.ToSend(step.Objects) {
		words = append(words, object.Name)
	}
	for _, object := range step.Deletions {
		words = append(words, object.Name)
	}
	for _, job := range step.Jobs {
		words = append(words, job.Name)
	}
	return strings.Join(words, " ")
}

func (w *fakeWorld) storeNextSync(input Input, from *revision.Content, isRollback bool) Outcome {
	if from == nil {
		return Outcome{}
	}
	next := revision.Successor(input.Release, from.Rendered, revision.Basis{
		Current: input.Content, Successful: input.Content, Deployed: input.Deployed, IsRollback: isRollback,
		IsGone: func(ref manifest.Ref) bool { return !w.objects[ref.Name].Found },
	})
	w.revisions[next.Number] = next
	return Outcome{Next: next}
}

// send treats each object as a tier of its own.
func (w *fakeWorld) send(input Input, step Step) Outcome {
	outcome := Outcome{DriftChecks: DriftChecks{}}
	for _, object := range step.Objects {
		live := w.objects[object.Name]
		failure, fails := w.failures[string(step.Verb)+" "+object.Name]
		if isSyncHook(object) && live.Found && live.sync != input.Content.Number {
			obstacle := &Obstacle{deletion.NewEntry(object.Ref, live.UID, core.CauseHookReplaced), live.Terminating}
			failure, fails = Failure{Message: "waiting for the old " + object.Name, Obstacle: obstacle}, true
		}
		switch {
		case step.Skip.Has(object.Ref):
		case fails:
			failure.Object = object
			if outcome.Failures = append(outcome.Failures, failure); step.Verb == Apply {
				return outcome
			}
		case step.Verb == CheckDrift:
			check := DriftCheck{Digest: object.Digest, Fingerprint: live.Fingerprint, Drifted: live.digest != object.Digest, RunsOnce: object.RunsOnce()}
			switch check.OwnsAllFields = !check.Drifted; {
			case !check.Drifted || !live.Found:
			case step.AcceptsContent && slices.ContainsFunc(input.Content.Objects(), func(next manifest.Object) bool { return next.Digest == live.digest }):
				check.Drifted, check.Accepted, check.AcceptedFor = false, []string{"/data"}, input.Content.Number
			default:
				check.Fields, check.Differences = []string{"/data"}, live.digest
			}
			outcome.DriftChecks[object.ID()] = check
		case step.Verb != DryRun:
			w.update(object.Name, func(live *fakeObject) {
				live.digest, live.sync, live.Health = object.Digest, input.Content.Number, w.health[object.Digest]
			})
			outcome.DriftChecks[object.ID()] = DriftCheck{Digest: object.Digest, Fingerprint: w.objects[object.Name].Fingerprint, OwnsAllFields: true}
		}
		outcome.Applied++
	}
	return outcome
}

func (w *fakeWorld) delete(input Input, step Step) Outcome {
	outcome := Outcome{Deleted: map[types.UID]bool{}}
	for _, object := range step.Deletions {
		live := w.objects[object.Name]
		if failure, fails := w.failures[string(step.Verb)+" "+object.Name]; fails {
			outcome.Failures = append(outcome.Failures, failure)
			continue
		}
		switch {
		case step.Verb == CheckDeletions:
			outcome.Deleted[object.UID] = live.UID != object.UID || live.Terminating
		case live.UID != object.UID || live.ResourceVersion != input.Live[deletion.RefOf(object)].ResourceVersion:
			outcome.Deleted[object.UID] = false
		case len(live.Finalizers) > 0:
			outcome.Deleted[object.UID] = true
			w.update(object.Name, func(live *fakeObject) { live.Terminating = true })
		default:
			outcome.Deleted[object.UID] = true
			delete(w.objects, object.Name)
		}
	}
	return outcome
}

// update changes a live object, and creates it if it does not exist.
func (w *fakeWorld) update(name string, change func(*fakeObject)) {
	w.lastVersion++
	object, version := w.objects[name], strconv.Itoa(w.lastVersion)
	object.Found, object.UID, object.ResourceVersion = true, cmp.Or(object.UID, types.UID(name+"-"+version)), version
	change(&object)
	object.Fingerprint = Fingerprint{OwnedFields: string(object.UID) + object.digest, Version: string(object.UID) + object.digest}
	w.objects[name] = object
}

// edit changes a field that convoy manages.
func (w *fakeWorld) edit(name string) {
	w.update(name, func(object *fakeObject) { object.digest = "edit-" + object.ResourceVersion })
}

// setPolicy creates or edits a policy.
func (w *fakeWorld) setPolicy(name string, spec extensions.ReleasePolicySpec) {
	w.deletePolicy(name)
	w.lastVersion++
	w.policies = append(w.policies, extensions.ReleasePolicy{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Generation: int64(w.lastVersion)}, Spec: spec})
	slices.SortFunc(w.policies, func(a, b extensions.ReleasePolicy) int { return cmp.Compare(a.Name, b.Name) })
}

func (w *fakeWorld) deletePolicy(name string) {
	w.policies = filter(w.policies, func(policy extensions.ReleasePolicy) bool { return policy.Name != name })
}

// setWindow deletes or creates a policy that denies every sync.
func (w *fakeWorld) setWindow(open bool) {
	if w.deletePolicy("freeze"); !open {
		w.setPolicy("freeze", extensions.ReleasePolicySpec{Windows: []core.SyncWindow{{Type: core.WindowDeny, From: &metav1.Time{Time: epoch}}}})
	}
}

func (w *fakeWorld) isWindowClosed() bool {
	return slices.ContainsFunc(w.policies, func(policy extensions.ReleasePolicy) bool { return len(policy.Spec.Windows) > 0 })
}
