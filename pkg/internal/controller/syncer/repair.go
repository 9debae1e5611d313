package syncer

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// mindDrift compares with the cluster what the watches have cast doubt on, and repairs what has drifted. That is no sync.
func (p *pass) mindDrift(ctx context.Context) error {
	if p.unavailable != "" {
		return nil
	}
	var err error
	if p.deployed, err = orBlank(p.revisions.Load(ctx, p.release, wholeSync(p.release), false)); err != nil {
		return err
	}
	if p.deployed.Number == 0 {
		p.release.Status.Objects.Drift = core.DriftStatus{}
		return nil
	}
	// An object that the current sync has dropped may have been adopted by another Release, which does not count as drift.
	objects := slices.DeleteFunc(p.guarded(), func(object manifest.Object) bool {
		owner := p.ownerOf(ctx, object.Ref).OwnerUID
		return owner != "" && owner != p.release.UID && !p.content.Render.Holds(object.Ref)
	})
	if !p.seesAll(ctx, objects) {
		return nil
	}
	p.ledger.keepOnly(objects)
	faults, err := p.checkAll(ctx, p.suspects(objects))
	if err != nil {
		return err
	}
	drifted := p.noteDrift(objects)
	if drift := &p.release.Status.Objects.Drift; len(faults) > 0 {
		drift.Failure = text.Clip(describeFaults(faults))
		p.lookIn(retryPause)
	} else if len(drifted) == 0 || !p.heals() {
		drift.Failure = ""
	}
	if drifted = slices.DeleteFunc(drifted, p.isBeyondRepair); len(drifted) == 0 || !p.heals() || !p.beginRepair() {
		return nil
	}
	if err := p.repair(ctx, drifted); err != nil {
		return err
	}
	p.observe(ctx)
	if p.judge(); p.seesAll(ctx, objects) {
		p.noteDrift(objects)
	}
	return nil
}

// seesAll adds the objects to those that are observed, and is false if there is a watch missing for any.
func (p *pass) seesAll(ctx context.Context, objects []manifest.Object) bool {
	return !slices.ContainsFunc(objects, func(object manifest.Object) bool {
		if _, known := p.live[object.Ref]; !known {
			p.live[object.Ref] = p.sight(ctx, object.Ref)
		}
		return p.live[object.Ref].err != nil
	})
}

// isBeyondRepair is true of what would run again if it were made again, and of what has yet to go.
func (s *state) isBeyondRepair(object manifest.Object) bool {
	seen := s.live[object.Ref]
	return s.ledger.get(object.ID()).runsOnce || seen.Live != nil && seen.Deleting
}

// withBodies returns deployed objects as they are stored. Between syncs, only their outlines are in memory.
func (p *pass) withBodies(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	if p.bodies == nil {
		whole, err := p.revisions.Read(ctx, p.release, p.deployed.Number)
		if err != nil {
			return nil, err
		}
		p.bodies = whole.Objects()
	}
	wanted := sets.New[manifest.ID]()
	for _, object := range objects {
		wanted.Insert(object.ID())
	}
	return slices.DeleteFunc(slices.Clone(p.bodies), func(object manifest.Object) bool { return !wanted.Has(object.ID()) }), nil
}

// checkAll enters in the ledger how the objects stand, and returns those that could not be compared.
func (p *pass) checkAll(ctx context.Context, suspects []manifest.Object) ([]fault, error) {
	if len(suspects) == 0 {
		return nil, nil
	}
	suspects, err := p.withBodies(ctx, suspects)
	if err != nil {
		return nil, err
	}
	applier, rules := p.applier(nil), p.rulesDigest()
	faults := p.eachObject(ctx, suspects, func(i int) fault {
		object := suspects[i]
		comparison, err := applier.Compare(ctx, object)
		found := check{body: object.Digest, rules: rules, drifted: true, runsOnce: object.RunsOnce()}
		switch {
		case apierrors.IsInvalid(err):
			// Someone has made it anew, with another value in a field that cannot be changed.
			found.fields = []string{"/"}
		case err != nil:
			return fault{object, err}
		case comparison.Raced:
			// Any edit would show as drift. The last finding stands, and the watch reports the edit that brings the next check.
			return fault{}
		case comparison.Live != nil:
			found.fields, found.values = summarize(object.Ref, comparison.Differences())
			found.drifted, found.ownsAll = len(found.fields) > 0, comparison.OwnsAll()
		}
		if comparison.Live != nil && comparison.Live.GetLabels()[core.LabelOwnerUID] == string(p.release.UID) {
			found.Fingerprint = apply.FingerprintOf(comparison.Live)
		}
		p.ledger.set(object.ID(), found)
		return fault{}
	})
	return faults, ctx.Err()
}

// repair applies deployed objects again. The status is stored first, so that a stale Release repairs nothing.
func (p *pass) repair(ctx context.Context, drifted []manifest.Object) error {
	objects, err := p.withBodies(ctx, drifted)
	if err != nil {
		return err
	}
	if err := p.store(ctx); err != nil {
		return err
	}
	var faults []fault
	if p.policy().CreateNamespace != nil {
		faults = p.createNamespace(ctx)
	}
	for tier := range tiers(objects) {
		ofTier, err := p.applyTier(ctx, p.applier(nil), tier)
		if err != nil {
			return err
		}
		faults = append(faults, ofTier...)
	}
	p.now = time.Now()
	drift := &p.release.Status.Objects.Drift
	if drift.Failure = text.Clip(describeFaults(faults)); len(faults) > 0 {
		p.lookIn(backoff(repairBackoff, drift.Repairs))
	}
	return ctx.Err()
}
