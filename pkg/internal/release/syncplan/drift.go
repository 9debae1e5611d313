package syncplan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// maxListedDrift keeps the status small.
	maxListedDrift = 20
	// repairResetAfter is how long a repair must last, beyond its backoff, before the backoff starts again from its shortest delay.
	repairResetAfter = time.Minute
)

// repairBackoff undoes a few manual edits at once, and slows down a fight with another controller.
var repairBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 250 * time.Millisecond}}

// DriftBaseline returns the number of the sync that drift is measured against: the last sync that applied all its waves.
// It returns 0 while a sync is applying its waves, because the cluster is then between two renders.
func DriftBaseline(release *core.Release) int64 {
	deployed := protocol.DeployedSync(release)
	if deployed.AppliedAt != nil || deployed.Number == ptr.Deref(release.Status.LastSuccessful, core.SyncSummary{}).Number ||
		deployed.Number == protocol.CurrentSync(release).Number && protocol.Reached(release, core.StagePrune) {
		return deployed.Number
	}
	return 0
}

// baseline returns the content of that sync. The content is empty if there is no such sync, or if its revision was deleted.
func (p *planner) baseline() *revision.Content {
	switch DriftBaseline(p.Release) {
	case p.Content.Number:
		return p.Content
	case p.Deployed.Number:
		return p.Deployed
	default:
		return &revision.Content{}
	}
}

// driftCandidates returns the objects of the baseline that can drift. It leaves out the objects that are meant to be deleted,
// and those that a later sync may write, or may need to have deleted, before that sync reaches its waves.
func (p *planner) driftCandidates() []manifest.Object {
	baseline, ofLaterSync := p.baseline(), sets.New[manifest.ID]()
	if baseline.Number != 0 && baseline.Number != p.Content.Number {
		for _, object := range manifest.EarlyObjects(p.Content.Objects()) {
			// A sync can wait at its gates for days, and has written nothing by then. A sync that it has replaced may have.
			isUntouched := p.Content.Number == baseline.Number+1 || !p.Live[object.Ref].Found
			if p.status.LastAttempted.Stage != core.StageGates || !isUntouched {
				ofLaterSync.Insert(object.ID())
			}
		}
		for _, hook := range p.Content.Render.Hooks {
			ofLaterSync.Insert(hook.ID())
		}
		for _, ref := range p.status.LastAttempted.Unchangeable {
			ofLaterSync.Insert(manifest.Ref(ref).ID())
		}
	}
	return filter(baseline.Objects(), func(object manifest.Object) bool {
		live := p.Live[object.Ref]
		// An object that the current sync has dropped may have been adopted by another Release, which does not count as drift.
		isAdopted := live.OwnedByOther && !p.Content.Render.Contains(object.Ref)
		// Deleting a dropped object may be the fix for a dry run that has failed.
		isLeftToUser := p.syncBeingFixed() != 0 && (!live.Found || live.Terminating) && !p.Content.Render.Contains(object.Ref)
		isLeftToOwner := live.Shared != nil && live.Shared.InUse
		return !isSyncHook(object) && !object.SelfDeleting && !ofLaterSync.Has(object.ID()) && !isAdopted && !isLeftToUser && !isLeftToOwner
	})
}

// syncBeingFixed returns the number of the current sync if it has failed a dry run and has not reached its waves. Otherwise it
// returns 0. A manual change that agrees with that sync's render does not count as drift, because it may be the fix.
func (p *planner) syncBeingFixed() int64 {
	if sync := p.Release.Status.LastAttempted; sync != nil && sync.FailedDryRun && !protocol.Reached(p.Release, core.StageApply) {
		return sync.Number
	}
	return 0
}

// reconcileDrift is the task that compares the objects that changed since their last check, and applies the drifted ones again.
// A repair is not a sync, and runs no hooks.
func (p *planner) reconcileDrift() Step {
	if p.unavailable() != "" {
		return done
	}
	drift := &p.status.Objects.Drift
	if p.Deployed = p.baseline(); p.Deployed.Number == 0 {
		*drift = core.DriftStatus{}
		return done
	}
	if p.last.Verb == Repair {
		if drift.Failure = text.Truncate(DescribeWithRemedies(p.Release, p.Outcome.Failures)); drift.Failure != "" {
			p.requeueAfter(Backoff(repairBackoff, drift.Repairs))
		}
		p.assessHealth()
	}
	objects := p.driftCandidates()
	if slices.ContainsFunc(objects, func(object manifest.Object) bool { return p.Live[object.Ref].Error != nil }) {
		return done
	}

	switch p.last.Verb {
	case Repair:
		p.recordDrift(objects)
		return done
	case None:
		p.trimDriftChecks(objects)
		if unchecked := p.unchecked(objects); len(unchecked) > 0 {
			if drift.Intact != p.intactDigest(objects) {
				return Step{Verb: CheckDrift, Objects: unchecked, AcceptsContent: p.syncBeingFixed() != 0}
			}
			p.recordIntact(unchecked)
		}
	}
	drifted := p.recordDrift(objects)
	if failures := p.Outcome.Failures; len(failures) > 0 {
		drift.Failure = text.Truncate(DescribeFailures(failures))
		p.requeueAfter(retryInterval)
	} else if len(drifted) == 0 || !p.selfHeals() {
		drift.Failure = ""
	}
	return p.repair(drifted)
}

// recordDrift stores the results of the drift checks in the status, and returns the objects that have drifted.
func (p *planner) recordDrift(objects []manifest.Object) (drifted []manifest.Object) {
	drift, rules := &p.status.Objects.Drift, p.ignoreRulesDigest()
	allUnchanged, ownsAllFields := true, true
	drift.Objects, drift.Intact = nil, ""
	for _, object := range objects {
		check := p.DriftChecks[object.ID()]
		allUnchanged, ownsAllFields = allUnchanged && p.isUnchanged(object, rules), ownsAllFields && check.OwnsAllFields
		if !check.Drifted || check.Digest != object.Digest {
			continue
		}
		if drifted = append(drifted, object); len(drifted) <= maxListedDrift {
			drift.Objects = append(drift.Objects, core.DriftedObject{ObjectReference: core.ObjectReference(object.Ref), Fields: check.Fields})
		}
	}
	if drift.Count = int32(len(drifted)); allUnchanged && ownsAllFields {
		drift.Intact = p.intactDigest(objects)
	}
	drift.Restored = drift.Restored && !allUnchanged
	return drifted
}

// selfHeals reports whether drift is repaired without a sync.
func (p *planner) selfHeals() bool {
	policy := p.Release.Spec.SyncPolicy
	return policy.Automatic && ptr.Deref(policy.SelfHeal, true) && !p.Release.Spec.Suspend && !p.status.Objects.Drift.Restored
}

// needsSyncToRepair reports whether a drifted object is left as it is until the next sync. A Job would run a second time,
// and a CRD that another Release has left behind may be newer than the one in the render.
func (p *planner) needsSyncToRepair(object manifest.Object) bool {
	return p.DriftChecks[object.ID()].RunsOnce || p.Live[object.Ref].Shared != nil || p.isChangedInput(object.Ref)
}

// isChangedInput reports whether a drifted object is one that the chart reads with lookup, and that still exists. The change
// may be a rotated password, which the chart would keep if it were rendered again.
func (p *planner) isChangedInput(object manifest.Ref) bool {
	// The watch does not show an object that was replaced by one without convoy's label, but the drift check has read it.
	exists := p.Live[object].Found || len(p.DriftChecks[object.ID()].Fields) > 0
	return exists && p.baseline().Reads.LookedUp(object)
}

// explainDrift describes the drift, and says what to do about the changes that are kept because of a lookup.
func (p *planner) explainDrift() string {
	drift := p.status.Objects.Drift
	message := text.WithDetail(DescribeDrift(drift), drift.Failure)
	command := protocol.Command(p.Release, "sync")
	if p.Release.Pin != nil {
		command = protocol.Command(p.Release, "unpin")
	}
	for _, object := range drift.Objects {
		if ref := manifest.Ref(object.ObjectReference); p.isChangedInput(ref) {
			return withAdvice(message, fmt.Sprintf("the chart reads %s with lookup, so the change is not reverted; to render the chart again, run: %s", ref, command))
		}
	}
	return message
}

// repair returns the step that applies the drifted objects again, if the policy and the backoff allow a repair now.
func (p *planner) repair(drifted []manifest.Object) Step {
	// A terminating object cannot be applied.
	repairable := filter(drifted, func(object manifest.Object) bool {
		return !p.needsSyncToRepair(object) && !p.Live[object.Ref].Terminating
	})
	if len(repairable) == 0 || !p.selfHeals() {
		return done
	}
	drift := &p.status.Objects.Drift
	if drift.RepairedAt != nil {
		due := drift.RepairedAt.Add(Backoff(repairBackoff, drift.Repairs))
		if p.Now.Before(due) {
			p.requeueAt(due)
			return done
		}
		if p.Now.After(due.Add(repairResetAfter)) {
			drift.Repairs = 0
		}
	}
	drift.Repairs, drift.RepairedAt = drift.Repairs+1, p.microTimestamp()
	return Step{Verb: Repair, Objects: repairable, KeepsNamespace: p.isGuarded()}
}

// DescribeDrift names the first few drifted objects and their fields.
func DescribeDrift(drift core.DriftStatus) string {
	// The objects beyond the status's list are only counted, so their entries stay empty.
	described := make([]string, drift.Count)
	for i, object := range drift.Objects {
		described[i] = fmt.Sprint(manifest.Ref(object.ObjectReference), " was deleted")
		if len(object.Fields) > 0 {
			described[i] = fmt.Sprint(manifest.Ref(object.ObjectReference), " was changed at ", strings.Join(object.Fields, ", "))
		}
	}
	if drift.Restored {
		return "the Release was restored from a snapshot, so only a sync repairs this drift: " + text.List(described)
	}
	return text.List(described)
}
