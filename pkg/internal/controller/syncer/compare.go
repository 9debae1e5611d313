package syncer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// A drift whose values keep changing is compared and stored comparisonBurst times at once, and then once in each comparisonInterval.
const (
	comparisonBurst    = 3
	comparisonInterval = 30 * time.Second
)

// comparisonID is blank unless the Release is out of sync and will stay so until a person acts, who may then ask for a diff.
// It changes with all that is known to change that diff. Its first half covers what differs, and its second half the values.
func (s *state) comparisonID() string {
	render, drift := s.release.Status.Render, s.release.Status.Objects.Drift
	if s.unavailable != "" || render == nil || render.Failure != nil || render.RolledBack || render.ObservedGeneration != s.release.Generation {
		return ""
	}
	isNext := render.Number > protocol.CurrentSync(s.release).Number
	if protocol.NextSyncDue(s.release) || !isNext && drift.Count == 0 {
		return ""
	}
	lasts := !s.heals() || drift.Failure != ""
	var shape, values []any
	for _, object := range s.content.Objects() {
		if found := s.ledger.get(object.ID()); found.drifted {
			shape, values, lasts = append(shape, object.Ref, found.fields), append(values, found.values), lasts || found.runsOnce
		}
	}
	if !isNext && !lasts {
		return ""
	}
	sync := s.release.Status.LastAttempted
	if sync != nil && !protocol.Reached(s.release, core.StagePostSync) {
		shape = append(shape, sync.Stage, sync.Applied)
	}
	return naming.Hash(render.RenderRef, render.Number, s.release.Generation, shape) + naming.Hash(values)
}

func differOnlyInValues(id, other string) bool {
	return id != "" && id != other && len(id) == len(other) && id[:len(id)/2] == other[:len(id)/2]
}

// keepComparison stores what releases/diff serves, since the API server cannot ask the target.
func (p *pass) keepComparison(ctx context.Context) error {
	id, status := p.comparisonID(), &p.release.Status
	if differOnlyInValues(id, status.Objects.Comparison) && id != p.ledger.compared && !p.ledger.comparisons.AllowN(p.now, 1) {
		id = status.Objects.Comparison
		p.lookIn(comparisonInterval)
	}
	if earlier := p.ledger.compared; earlier != id {
		// It may have been stored for a status that then met a conflict, and so be known only here.
		if p.ledger.attached && earlier != status.Objects.Comparison {
			if err := p.revisions.Detach(ctx, p.release, revision.ComparisonName(p.release, earlier)); err != nil {
				return err
			}
		}
		p.ledger.compared, p.ledger.attached = "", false
	}
	if id == "" || id == status.Objects.Comparison {
		status.Objects.Comparison = id
		return nil
	}
	if id != p.ledger.compared {
		attached, err := p.attachComparison(ctx, id)
		if err != nil {
			return err
		}
		p.ledger.compared, p.ledger.attached = id, attached
	}
	if status.Objects.Comparison = ""; p.ledger.attached {
		status.Objects.Comparison = id
	}
	return nil
}

// attachComparison is false if there is none to be had. The API server then compares the stored renders.
func (p *pass) attachComparison(ctx context.Context, id string) (bool, error) {
	content, err := p.readOrBlank(ctx, p.release.Status.Render.Number)
	if err != nil || content.Render.Ref != p.release.Status.Render.RenderRef {
		return false, err
	}
	rules := p.rulesDigest()
	objects := slices.DeleteFunc(toDryRun(content, nil), func(object manifest.Object) bool { return p.isUntouched(object, rules) })
	diffs, faults := p.compareAll(ctx, content, objects, nil, false)
	if ctx.Err() != nil || slices.ContainsFunc(faults, func(fault fault) bool { return target.IsUnreachable(fault.err) }) {
		return false, ctx.Err()
	}
	err = p.revisions.Attach(ctx, p.release, revision.ComparisonName(p.release, id),
		revision.Comparison{RenderRef: content.Render.Ref, ComparedAt: *p.stamp(), Objects: diffs})
	if errors.Is(err, revision.ErrTooLarge) || isRejection(err) {
		return false, nil
	}
	return err == nil, err
}

// compareAll returns what a sync of the content would do to the objects, and what it would prune.
// With checkNew, the target is also asked about the objects that are not there yet.
func (p *pass) compareAll(ctx context.Context, content *revision.Content, objects []manifest.Object, overrides *core.SyncOverrides, checkNew bool,
) ([]core.ObjectDiff, []fault) {
	applier := p.applier(overrides)
	var found sync.Map // manifest.Ref to core.ObjectDiff
	note := func(ref manifest.Ref, before, after *unstructured.Unstructured) {
		if change, differs := diff.Objects(before, after); differs {
			found.Store(ref, change)
		}
	}
	faults := p.writeAll(ctx, objects, func(object manifest.Object, _ view) error {
		comparison, err := applier.Compare(ctx, object)
		if err == nil && comparison.Live == nil && checkNew {
			_, err = applier.DryRun(ctx, object)
		}
		if comparison.Applied == nil {
			// What was stored as an object can be decoded as one.
			comparison.Applied, _ = object.Decode()
		}
		note(object.Ref, comparison.Live, comparison.Applied)
		return err
	})

	for _, object := range content.Orphans() {
		p.live[object.Ref] = p.sight(ctx, object.Ref)
	}
	after := p.state
	after.content = content
	var orphans []manifest.Placed
	for _, object := range after.deletable(toPrune(after.orphans(), content, protocol.Policy(p.release, overrides).Prune, overrides), core.CausePruned) {
		orphans = append(orphans, object.Placed)
	}
	faults = append(faults, inParallel(ctx, len(orphans), func(i int) fault {
		live, err := apply.Get(ctx, p.destination.Target, orphans[i].Ref)
		if live != nil {
			note(orphans[i].Ref, live, nil)
		}
		return fault{err: err}
	})...)

	var diffs []core.ObjectDiff
	for _, object := range append(placesOf(objects), orphans...) {
		if change, differs := found.Load(object.Ref); differs {
			diffs = append(diffs, change.(core.ObjectDiff))
		}
	}
	return diffs, faults
}

func placesOf(objects []manifest.Object) []manifest.Placed {
	places := make([]manifest.Placed, len(objects))
	for i, object := range objects {
		places[i] = object.Placed
	}
	return places
}
