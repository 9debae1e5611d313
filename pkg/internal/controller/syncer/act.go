package syncer

import (
	"context"
	"iter"
	"maps"
	"slices"

	"k8s.io/client-go/util/workqueue"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// parallelWrites is how many of a Release's objects are in flight at once.
const parallelWrites = 8

func (p *pass) applier(overrides *core.SyncOverrides) apply.Applier {
	return apply.Applier{
		Target: p.destination.Target, Release: p.release, Sync: p.content.Number, Options: protocol.Policy(p.release, overrides).Options,
		IsOfAnotherRelease: func(ctx context.Context, ref manifest.Ref, marks apply.Ownership) bool {
			return p.checkOwner(ctx, ref, marks) != nil
		},
	}
}

// carryOut takes a step. Its error is one of convoy's own API. What the target rejects is in the outcome.
func (p *pass) carryOut(ctx context.Context, next step) (result outcome, err error) {
	switch next.verb {
	case createNamespace:
		result.faults = p.createNamespace(ctx)
	case dryRun:
		result.faults = p.dryRunSync(ctx, next.objects)
	case checkOthers:
		err = p.checkOthers(ctx, next.deletions)
	case remove:
		result.faults, err = p.deleteObjects(ctx, next.deletions)
	case expire:
		result = p.expire(ctx, next.jobs)
	default:
		result, err = p.applyTiers(ctx, next.objects)
	}
	return result, err
}

// dryRunSync has the target check the objects of the current sync, and reserves them if it accepts them all.
func (p *pass) dryRunSync(ctx context.Context, objects []manifest.Object) []fault {
	if faults := p.awaitOwners(ctx, objects); len(faults) > 0 {
		return faults
	}
	applier := p.applier(p.overrides())
	faults := p.writeAll(ctx, p.toWrite(objects), func(object manifest.Object, _ view) error {
		_, err := applier.DryRun(ctx, object)
		return err
	})
	if faults = slices.DeleteFunc(faults, func(fault fault) bool { return isPutOff(p.content, fault) }); len(faults) > 0 {
		return faults
	}
	return p.reserve(ctx)
}

// applyTiers stops after the first tier with a fault.
func (p *pass) applyTiers(ctx context.Context, objects []manifest.Object) (result outcome, err error) {
	if result.faults = p.reserve(ctx); len(result.faults) > 0 {
		return result, nil
	}
	for tier := range tiers(objects) {
		if result.faults, err = p.applyTier(ctx, p.applier(p.overrides()), p.toWrite(tier)); err != nil || len(result.faults) > 0 {
			break
		}
		result.applied += len(tier)
	}
	return result, err
}

func (p *pass) createNamespace(ctx context.Context) []fault {
	if err := p.applier(nil).Namespace(ctx, protocol.TargetNamespace(p.release), *p.policy().CreateNamespace); err != nil {
		return []fault{{err: err}}
	}
	return nil
}

// tiers yields each run of objects that may be applied at once.
func tiers(objects []manifest.Object) iter.Seq[[]manifest.Object] {
	return func(yield func([]manifest.Object) bool) {
		for len(objects) > 0 {
			end := slices.IndexFunc(objects, func(object manifest.Object) bool {
				return manifest.ComparePlaces(object.Placed, objects[0].Placed) != 0
			})
			if end < 0 {
				end = len(objects)
			}
			if !yield(objects[:end]) {
				return
			}
			objects = objects[end:]
		}
	}
}

func (p *pass) applyTier(ctx context.Context, applier apply.Applier, objects []manifest.Object) ([]fault, error) {
	if faults := p.stillTerminating(ctx, objects); len(faults) > 0 {
		return faults, nil
	}
	rules := p.rulesDigest()
	faults := p.writeAll(ctx, objects, func(object manifest.Object, view view) error {
		live, err := applier.Apply(ctx, object)
		if err != nil {
			return err
		}
		p.ledger.set(object.ID(), check{body: object.Digest, rules: rules, Fingerprint: apply.FingerprintOf(live), ownsAll: true})
		if view.View != nil {
			view.Wrote(live)
		}
		return nil
	})
	// The tier may have brought a kind, or a right, that was not there.
	maps.DeleteFunc(p.views, func(_ viewKey, view view) bool { return view.View == nil })
	return p.makeRoom(ctx, faults)
}

// writeAll writes each of the objects that no other Release owns.
func (p *pass) writeAll(ctx context.Context, objects []manifest.Object, write func(manifest.Object, view) error) []fault {
	views := make([]view, len(objects))
	for i, object := range objects {
		views[i] = p.view(ctx, object.Ref)
	}
	return p.eachObject(ctx, objects, func(i int) fault {
		object := objects[i]
		err := views[i].err
		if err == nil {
			err = p.checkOwner(ctx, object.Ref, views[i].ownerOf(object.Ref))
		}
		if err == nil {
			err = write(object, views[i])
		}
		return fault{object, err}
	})
}

func (p *pass) expire(ctx context.Context, jobs []manifest.Ref) outcome {
	var result outcome
	for _, job := range jobs {
		if patched, err := apply.Expire(ctx, p.destination.Target, job, p.live[job].Live); err != nil {
			result.faults = append(result.faults, fault{err: err})
		} else {
			p.view(ctx, job).Wrote(patched)
		}
	}
	return result
}

// inParallel returns the faults in the order of the work.
func inParallel(ctx context.Context, count int, work func(int) fault) []fault {
	faults := make([]fault, count)
	workqueue.ParallelizeUntil(ctx, parallelWrites, count, func(i int) { faults[i] = work(i) })
	return slices.DeleteFunc(faults, func(fault fault) bool { return fault.err == nil })
}
