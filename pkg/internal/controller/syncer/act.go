package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/apply"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
	"github.com/convoy-release/convoy/pkg/internal/manifest"
)

// parallelWrites is how many of a Release's objects are in flight at once.
const parallelWrites = 8

var errOwned = errors.New("belongs to another Release")

func (p *pass) applier(overrides *core.SyncOverrides) apply.Applier {
	return apply.Applier{Target: p.destination.Target, Release: p.release, Sync: p.content.Number, Options: lifecycle.Policy(p.release, overrides).Options}
}

func (p *pass) carryOut(ctx context.Context, next step) outcome {
	switch applier := p.applier(p.overrides()); next.verb {
	case createNamespace:
		return outcome{faults: p.createNamespace(ctx)}
	case dryRun:
		return outcome{faults: p.writeAll(ctx, p.toWrite(next.objects), func(object manifest.Object, _ view) error {
			_, err := applier.DryRun(ctx, object)
			return err
		})}
	case remove:
		return outcome{faults: inParallel(ctx, len(next.doomed), func(i int) fault { return fault{err: p.remove(ctx, next.doomed[i])} })}
	case expire:
		return p.expire(ctx, next.doomed)
	default:
		// It stops after the first tier with a fault.
		var result outcome
		for tier := range tiers(next.objects) {
			if result.faults = p.applyTier(ctx, applier, p.toWrite(tier)); len(result.faults) > 0 {
				break
			}
			result.applied += len(tier)
		}
		return result
	}
}

func (p *pass) createNamespace(ctx context.Context) []fault {
	if err := p.applier(nil).Namespace(ctx, lifecycle.TargetNamespace(p.release), *p.policy().CreateNamespace); err != nil {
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

func (p *pass) applyTier(ctx context.Context, applier apply.Applier, objects []manifest.Object) []fault {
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
	return faults
}

// writeAll writes each of the objects that no other Release owns.
func (p *pass) writeAll(ctx context.Context, objects []manifest.Object, write func(manifest.Object, view) error) []fault {
	views := make([]view, len(objects))
	for i, object := range objects {
		views[i] = p.view(ctx, object.Ref)
	}
	return inParallel(ctx, len(objects), func(i int) fault {
		object := objects[i]
		defer p.destination.Target.Claim(object.ID())()
		err := p.checkOwner(ctx, object.Ref, views[i])
		if err == nil {
			err = write(object, views[i])
		}
		return fault{object, err}
	})
}

// checkOwner lets a Release take an object that is nobody's, or whose Release is gone.
func (p *pass) checkOwner(ctx context.Context, ref manifest.Ref, view view) error {
	if view.View == nil {
		return view.err
	}
	live, found := view.Get(ref.Namespace, ref.Name)
	if !found || live.OwnerUID == p.release.UID {
		return nil
	}
	if live.Installation != p.destination.Target.Installation {
		// Whether that Release still exists cannot be seen from here.
		return fmt.Errorf("%s %w, %s of another installation of convoy; to take it over, remove its label %s", ref, errOwned, live.Owner, core.LabelOwnerUID)
	}
	var owner core.Release
	if err := p.GetClient().Get(ctx, live.Owner, &owner, client.UnsafeDisableDeepCopy); err != nil || owner.UID != live.OwnerUID {
		return client.IgnoreNotFound(err)
	}
	return fmt.Errorf("%s %w, %s", ref, errOwned, live.Owner)
}

// remove deletes an object as it was last seen to be ours.
func (p *pass) remove(ctx context.Context, ref manifest.Ref) error {
	seen, propagation := p.live[ref], apply.Propagation(ref)
	if p.release.DeletionTimestamp == nil {
		propagation = cmp.Or(p.policy().Options.PrunePropagation, propagation)
	}
	return apply.Delete(ctx, p.destination.Target, ref, metav1.Preconditions{UID: &seen.UID, ResourceVersion: &seen.ResourceVersion}, propagation)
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
