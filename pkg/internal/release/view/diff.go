package view

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Diff returns the changes that a sync would make. If the syncer has compared the render with the live objects, Diff returns that
// comparison. Otherwise it compares the render with the objects as they were last applied.
func (s Stored) Diff() (*core.ReleaseDiff, error) {
	readRender := s.rendered
	if protocol.SyncAwaitsApproval(s.Release) {
		readRender = func() (*revision.Content, error) { return s.read(protocol.CurrentSync(s.Release).Number) }
	} else if err := s.checkRender(); err != nil {
		return nil, err
	}
	result := &core.ReleaseDiff{ObjectMeta: s.meta()}
	_, result.RenderRef = protocol.RenderToCompare(s.Release)
	comparison, err := s.comparison()
	if err == nil && protocol.SyncAwaitsApproval(s.Release) {
		result.Hooks, err = s.changedHooks()
	}
	if err != nil {
		return nil, err
	}
	if comparison.RenderRef == result.RenderRef {
		result.ComparedAt, result.Objects = &comparison.ComparedAt, comparison.Objects
		return result, nil
	}
	if protocol.CurrentSync(s.Release).RenderRef == result.RenderRef && protocol.Reached(s.Release, core.StagePostSync) {
		return result, nil
	}
	next, err := readRender()
	if err != nil {
		return nil, err
	}
	applied, err := s.applied()
	if err != nil {
		return nil, err
	}
	current, err := s.read(protocol.CurrentSync(s.Release).Number)
	if err != nil {
		return nil, err
	}
	masker := diff.NewMasker(revision.DecryptedIn(current, next))
	result.Objects, err = CompareRenders(applied, next.Render.Objects, s.Release.Spec.SyncPolicy.Prune, masker)
	return result, err
}

// changedHooks compares the rendered hooks of the current sync with those of the deployed sync.
func (s Stored) changedHooks() ([]core.ObjectDiff, error) {
	current, err := s.read(protocol.CurrentSync(s.Release).Number)
	if err != nil {
		return nil, err
	}
	deployed, err := s.read(protocol.DeployedSync(s.Release).Number)
	if err != nil {
		return nil, err
	}
	masker := diff.NewMasker(revision.DecryptedIn(deployed, current))
	return CompareRenders(HooksAsObjects(deployed), HooksAsObjects(current), core.PrunePolicy{}, masker)
}

// HooksAsObjects returns the rendered hooks in the form that CompareRenders takes. It leaves out a hook that is also a part of a wave.
func HooksAsObjects(content *revision.Content) (objects []manifest.Object) {
	for _, hook := range content.Render.Hooks {
		ref := hook.Ref
		ref.Name = cmp.Or(ref.Name, hook.HookName)
		if !slices.ContainsFunc(content.Render.Objects, func(object manifest.Object) bool { return object.Ref == ref }) {
			objects = append(objects, manifest.Object{Placed: manifest.Placed{Ref: ref}, Body: hook.Body, Digest: naming.Hash(hook.JSON)})
		}
	}
	return objects
}

// applied returns each object as it was last applied. If a sync stopped during its waves or its prune, the objects that it did
// not reach come from earlier syncs.
func (s Stored) applied() ([]manifest.Object, error) {
	history, err := s.History()
	if err != nil {
		return nil, err
	}
	deployed := protocol.DeployedSync(s.Release).Number
	if deployed > 0 && !slices.ContainsFunc(history.Syncs, func(sync core.SyncStatus) bool { return sync.Number == deployed }) {
		return nil, s.revisionNotFound(deployed)
	}
	var objects []manifest.Object
	for _, sync := range slices.Backward(history.Syncs) {
		isFullyApplied := slices.Contains([]core.SyncStage{"", core.StagePostSync, core.StageDone}, sync.Stage)
		if sync.Number > deployed || !isFullyApplied && sync.Applied == 0 {
			continue
		}
		content, err := s.read(sync.Number)
		if err != nil {
			return nil, err
		}
		if isFullyApplied {
			return overlay(content.Render.Objects, objects), nil
		}
		objects = overlay(content.Render.Objects[:min(int(sync.Applied), len(content.Render.Objects))], objects)
	}
	return objects, nil
}

// overlay returns the objects of earlier that are not in later, followed by the objects of later.
func overlay(earlier, later []manifest.Object) []manifest.Object {
	replaced := sets.New[manifest.ID]()
	for _, object := range later {
		replaced.Insert(object.ID())
	}
	return append(slices.DeleteFunc(slices.Clone(earlier), func(object manifest.Object) bool { return replaced.Has(object.ID()) }), later...)
}

// comparison returns the syncer's stored comparison of the render with the live objects. The result is empty if
// the status refers to none.
func (s Stored) comparison() (revision.Comparison, error) {
	var comparison revision.Comparison
	id := s.Release.Status.Objects.Comparison
	if id == "" {
		return comparison, nil
	}
	attachment, err := s.Get(revision.ComparisonName(s.Release, id))
	if apierrors.IsNotFound(err) {
		// Do not fall back to comparing renders, because that would hide drift.
		err = s.unavailable(fmt.Errorf("the stored comparison with the target cluster no longer exists; "+
			"to see what would change, run: kubectl convoy release sync %s -n %s --dry-run", s.Release.Name, s.Release.Namespace))
	}
	if err == nil {
		err = revision.OpenAttachment(attachment, &comparison)
	}
	return comparison, err
}

// CompareSyncs returns how the objects and the hooks of one sync differ from those of another. It lists every object that only the
// first sync has, whether or not a sync would prune that object.
func CompareSyncs(from, to *revision.Content) (*core.ReleaseDiff, error) {
	masker, always := diff.NewMasker(revision.DecryptedIn(from, to)), func(*unstructured.Unstructured) bool { return true }
	objects, objectsErr := compare(from.Render.Objects, to.Render.Objects, always, masker)
	hooks, hooksErr := compare(HooksAsObjects(from), HooksAsObjects(to), always, masker)
	return &core.ReleaseDiff{RenderRef: to.Render.Ref, Objects: objects, Hooks: hooks}, errors.Join(objectsErr, hooksErr)
}

// CompareRenders returns the changes in the order in which a sync makes them: first the applied objects, and then
// the pruned objects.
func CompareRenders(before, after []manifest.Object, policy core.PrunePolicy, masker diff.Masker) ([]core.ObjectDiff, error) {
	if !policy.Orphaned || len(after) == 0 && !policy.AllowEmpty {
		return compare(before, after, nil, masker)
	}
	return compare(before, after, func(obj *unstructured.Unstructured) bool { return isPruned(obj, policy) }, masker)
}

// compare lists an object that is only in before if isDeleted is not nil, and reports true for the object.
func compare(before, after []manifest.Object, isDeleted func(*unstructured.Unstructured) bool, masker diff.Masker) ([]core.ObjectDiff, error) {
	remaining := map[manifest.ID]*manifest.Object{}
	for i := range before {
		remaining[before[i].ID()] = &before[i]
	}
	var pairs [][2]*manifest.Object
	for i := range after {
		if previous := remaining[after[i].ID()]; previous == nil || previous.Digest != after[i].Digest {
			pairs = append(pairs, [2]*manifest.Object{previous, &after[i]})
		}
		delete(remaining, after[i].ID())
	}
	if isDeleted != nil {
		for _, object := range slices.Backward(before) {
			if orphan := remaining[object.ID()]; orphan != nil {
				pairs = append(pairs, [2]*manifest.Object{orphan, nil})
			}
		}
	}

	var diffs []core.ObjectDiff
	for _, pair := range pairs {
		from, fromErr := decode(pair[0])
		to, toErr := decode(pair[1])
		if err := errors.Join(fromErr, toErr); err != nil {
			return nil, err
		}
		if to == nil && !isDeleted(from) {
			continue
		}
		if change, differs := masker.Objects(from, to); differs {
			diffs = append(diffs, change)
		}
	}
	return diffs, nil
}

func isPruned(obj *unstructured.Unstructured, policy core.PrunePolicy) bool {
	request := deletion.Request{Cause: core.CausePruned, Object: manifest.RefOf(obj), Annotations: deletion.AnnotationsOf(obj), Policy: policy}
	return deletion.Decide(request).Permission != deletion.Denied
}

func decode(object *manifest.Object) (*unstructured.Unstructured, error) {
	if object == nil {
		return nil, nil
	}
	obj, err := object.Decode()
	if err != nil {
		return nil, decodeError(object.Ref)
	}
	obj.SetName(object.Name)
	return obj, nil
}
