package view

import (
	"errors"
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
)

// Diff returns what a sync would change: on the cluster, if the syncer has looked, and else in what was last applied.
func (s Stored) Diff() (*core.ReleaseDiff, error) {
	if err := s.checkRender(); err != nil {
		return nil, err
	}
	result := &core.ReleaseDiff{ObjectMeta: s.meta(), RenderRef: s.Release.Status.Render.RenderRef}
	comparison, err := s.comparison()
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
	next, err := s.rendered()
	if err != nil {
		return nil, err
	}
	applied, err := s.applied()
	if err != nil {
		return nil, err
	}
	result.Objects, err = compareRenders(applied, next.Render.Objects, s.Release.Spec.SyncPolicy.Prune)
	return result, err
}

// applied returns each object as it was last applied. A sync that stopped in its waves or its prune has left
// the rest as the syncs before it had them.
func (s Stored) applied() ([]manifest.Object, error) {
	history, err := s.History()
	if err != nil {
		return nil, err
	}
	deployed := protocol.DeployedSync(s.Release).Number
	if deployed > 0 && !slices.ContainsFunc(history.Syncs, func(sync core.SyncStatus) bool { return sync.Number == deployed }) {
		return nil, s.gone(deployed)
	}
	var objects []manifest.Object
	for _, sync := range slices.Backward(history.Syncs) {
		hasEnded := slices.Contains([]core.SyncStage{"", core.StagePostSync, core.StageDone}, sync.Stage)
		if sync.Number > deployed || !hasEnded && sync.Applied == 0 {
			continue
		}
		content, err := s.read(sync.Number)
		if err != nil {
			return nil, err
		}
		if hasEnded {
			return overlay(content.Render.Objects, objects), nil
		}
		objects = overlay(content.Render.Objects[:min(int(sync.Applied), len(content.Render.Objects))], objects)
	}
	return objects, nil
}

// overlay returns the later objects, after those of the earlier that they do not replace.
func overlay(earlier, later []manifest.Object) []manifest.Object {
	replaced := sets.New[manifest.ID]()
	for _, object := range later {
		replaced.Insert(object.ID())
	}
	return append(slices.DeleteFunc(slices.Clone(earlier), func(object manifest.Object) bool { return replaced.Has(object.ID()) }), later...)
}

// comparison is empty if there is none.
func (s Stored) comparison() (revision.Comparison, error) {
	var comparison revision.Comparison
	id := s.Release.Status.Objects.Comparison
	if id == "" {
		return comparison, nil
	}
	attachment, err := s.Get(revision.ComparisonName(s.Release, id))
	if apierrors.IsNotFound(err) {
		// To compare the renders instead would hide drift.
		err = s.unavailable(errors.New("the comparison with the cluster is gone"))
	}
	if err == nil {
		err = revision.OpenAttachment(attachment, &comparison)
	}
	return comparison, err
}

// compareRenders returns the changes in the order of a sync: what it applies, and then what it prunes.
func compareRenders(before, after []manifest.Object, policy core.PrunePolicy) ([]core.ObjectDiff, error) {
	left := map[manifest.ID]*manifest.Object{}
	for i := range before {
		left[before[i].ID()] = &before[i]
	}
	var pairs [][2]*manifest.Object
	for i := range after {
		if was := left[after[i].ID()]; was == nil || was.Digest != after[i].Digest {
			pairs = append(pairs, [2]*manifest.Object{was, &after[i]})
		}
		delete(left, after[i].ID())
	}
	if policy.Orphaned && (len(after) > 0 || policy.AllowEmpty) {
		for _, object := range slices.Backward(before) {
			if orphan := left[object.ID()]; orphan != nil {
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
		if to == nil && !isPruned(from, policy) {
			continue
		}
		if change, differs := diff.Objects(from, to); differs {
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
		return nil, damaged(object.Ref)
	}
	obj.SetName(object.Name)
	return obj, nil
}
