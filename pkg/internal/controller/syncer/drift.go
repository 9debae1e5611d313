package syncer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	listedDrift  = 20
	listedFields = 10
	fieldLength  = 200
	// calm is how long a repair must last, beyond its back-off, for the next to count as a first one.
	calm = time.Minute
)

// repairBackoff lets a person's few edits be undone at once, and slows a fight with another controller to a crawl.
var repairBackoff = core.RetryBackoff{Initial: &metav1.Duration{Duration: 250 * time.Millisecond}}

// wholeSync returns the number of the sync that the cluster is held to, or 0 if there is none:
// once a sync has begun its waves, the cluster is between two renders until it has ended them.
func wholeSync(release *core.Release) int64 {
	deployed := protocol.DeployedSync(release)
	if deployed.AppliedAt != nil || deployed.Number == ptr.Deref(release.Status.LastSuccessful, core.SyncSummary{}).Number ||
		deployed.Number == protocol.CurrentSync(release).Number && protocol.Reached(release, core.StagePrune) {
		return deployed.Number
	}
	return 0
}

// guarded returns the deployed objects that can drift. That leaves out those which are meant to go,
// and those which a later sync may write, or needs out of its way, before its waves.
func (s *state) guarded() []manifest.Object {
	ahead := sets.New[manifest.ID]()
	if s.content.Number != s.deployed.Number {
		for _, object := range manifest.Early(s.content.Objects()) {
			ahead.Insert(object.ID())
		}
		for _, hook := range s.content.Render.Hooks {
			ahead.Insert(hook.ID())
		}
		for _, ref := range s.release.Status.LastAttempted.Unchangeable {
			ahead.Insert(manifest.Ref(ref).ID())
		}
	}
	return slices.DeleteFunc(slices.Clone(s.deployed.Objects()), func(object manifest.Object) bool {
		return isPerSync(object) || object.SelfDeleting || ahead.Has(object.ID())
	})
}

// noteUnchangeable remembers the objects that a person has to delete for the sync to go on.
func (s *state) noteUnchangeable(faults []fault) {
	sync := s.release.Status.LastAttempted
	for _, fault := range faults {
		ref := core.ObjectReference(fault.object.Ref)
		if apply.IsOfImmutableField(fault.err) && len(sync.Unchangeable) < listedProblems && !slices.Contains(sync.Unchangeable, ref) {
			sync.Unchangeable = append(sync.Unchangeable, ref)
		}
	}
}

func (s *state) rulesDigest() string {
	if len(s.release.Spec.IgnoreDifferences) == 0 {
		return ""
	}
	return naming.Hash(s.release.Spec.IgnoreDifferences)
}

// intactDigest covers the fields that convoy owns of the objects, as the watches see them.
func (s *state) intactDigest(objects []manifest.Object) string {
	parts := []string{s.rulesDigest()}
	for _, object := range objects {
		if seen := s.live[object.Ref]; seen.Live != nil {
			parts = append(parts, object.Digest, seen.Owned)
		}
	}
	return naming.Hash(len(objects), parts)
}

// suspects returns those of the objects that have to be compared with the cluster.
func (s *state) suspects(objects []manifest.Object) []manifest.Object {
	rules := s.rulesDigest()
	suspects := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		return s.ledger.get(object.ID()).stillHolds(object, rules, s.live[object.Ref])
	})
	if len(suspects) == 0 || s.release.Status.Objects.Drift.Intact != s.intactDigest(objects) {
		return suspects
	}
	// Only the ledger is new.
	for _, object := range suspects {
		s.ledger.set(object.ID(), check{body: object.Digest, rules: rules, Fingerprint: s.live[object.Ref].Fingerprint, ownsAll: true})
	}
	return nil
}

// isUntouched is true if applying the object is known to change nothing.
func (s *state) isUntouched(object manifest.Object, rules string) bool {
	found := s.ledger.get(object.ID())
	return !found.drifted && found.stillHolds(object, rules, s.live[object.Ref])
}

// toWrite returns those of a step's objects that the current sync has to send.
func (s *state) toWrite(objects []manifest.Object) []manifest.Object {
	overrides, changedOnly, rules := s.overrides(), s.policy().Options.ChangedOnly, s.rulesDigest()
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		return isLeftOut(object, overrides) || changedOnly && !isPerSync(object) && s.isUntouched(object, rules)
	})
}

// noteDrift reports what the ledger knows of the objects, and returns those that have drifted.
func (s *state) noteDrift(objects []manifest.Object) (drifted []manifest.Object) {
	drift, rules := &s.release.Status.Objects.Drift, s.rulesDigest()
	matches, intact := true, true
	drift.Objects, drift.Intact = nil, ""
	for _, object := range objects {
		found := s.ledger.get(object.ID())
		matches = matches && s.isUntouched(object, rules)
		intact = intact && matches && found.ownsAll
		if !found.drifted || found.body != object.Digest {
			continue
		}
		if drifted = append(drifted, object); len(drifted) <= listedDrift {
			drift.Objects = append(drift.Objects, core.DriftedObject{ObjectReference: core.ObjectReference(object.Ref), Fields: found.fields})
		}
	}
	if drift.Count = int32(len(drifted)); intact {
		drift.Intact = s.intactDigest(objects)
	}
	drift.Restored = drift.Restored && !matches
	return drifted
}

// summarize returns the first few fields that differ, which keeps the ledger and the status small, and a digest of them all.
func summarize(object manifest.Ref, differences []apply.Difference) (fields []string, digest string) {
	for i := range differences {
		if i < listedFields {
			fields = append(fields, text.ClipTo(differences[i].Field, fieldLength))
		}
		if object.Is(manifest.Secret) {
			differences[i].Live, differences[i].Applied = nil, nil
		}
	}
	return fields, naming.Hash(differences)
}

func (s *state) heals() bool {
	policy := s.release.Spec.SyncPolicy
	return policy.Automatic && ptr.Deref(policy.SelfHeal, true) && !s.release.Spec.Suspend && !s.release.Status.Objects.Drift.Restored
}

// beginRepair is true, and counts a repair, if the back-off allows one now.
func (s *state) beginRepair() bool {
	drift := &s.release.Status.Objects.Drift
	if drift.RepairedAt != nil {
		due := drift.RepairedAt.Add(backoff(repairBackoff, drift.Repairs))
		if !s.hasCome(due) {
			return false
		}
		if s.now.After(due.Add(calm)) {
			drift.Repairs = 0
		}
	}
	drift.Repairs, drift.RepairedAt = drift.Repairs+1, s.preciseStamp()
	return true
}

func describeDrift(drift core.DriftStatus) string {
	described := make([]string, len(drift.Objects), drift.Count)
	for i, object := range drift.Objects {
		described[i] = fmt.Sprint(manifest.Ref(object.ObjectReference), " was deleted")
		if len(object.Fields) > 0 {
			described[i] = fmt.Sprint(manifest.Ref(object.ObjectReference), " was changed at ", strings.Join(object.Fields, ", "))
		}
	}
	// Those beyond the status's list are only counted.
	described = described[:drift.Count]
	if drift.Restored {
		return "a snapshot was restored, so only a sync repairs this: " + text.List(described)
	}
	return text.List(described)
}
