package syncer

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// state is all that the syncer decides from, and what it has decided.
type state struct {
	now time.Time
	// release is a copy, whose status the decisions change.
	release *core.Release
	// content is that of the current sync. It is blank before the first, or if unavailable says why.
	content     *revision.Content
	unavailable string
	// live holds what the watches know of each object of the inventory.
	live map[manifest.Ref]sighting
	// deployed is the content of the last sync that was applied whole, for as long as no later one has begun its waves.
	deployed *revision.Content
	ledger   *ledger
	// spared are the objects that the postDelete hooks need.
	spared []manifest.Object
	// others is known once a checkOthers step has been taken. leftForOthers says why the prune has left some orphans to them.
	others        otherReleases
	leftForOthers []string

	// waiting says what the Release is waiting for.
	waiting cause
	// trouble says why a deletion cannot reach its objects.
	trouble  string
	nextLook time.Time
}

// cause is the reason and the message of a condition.
type cause struct {
	reason, message string
}

// sighting is an object of the inventory as the watches see it.
type sighting struct {
	// Live is nil unless the object is there and is this Release's.
	*apply.Live
	health health.Verdict
	// resource is the name that its CRD would have.
	resource string
	// err says why that is not known.
	err error
}

type verb int

const (
	wait verb = iota
	createNamespace
	dryRun
	applyEarly
	applyWave
	expire
	checkOthers
	remove
	finalize
)

// step is what a pass is to do next.
type step struct {
	verb    verb
	objects []manifest.Object
	// deletions are for checkOthers and remove, and jobs for expire.
	deletions []core.ObjectDeletion
	jobs      []manifest.Ref
}

// outcome is what came of a step.
type outcome struct {
	// applied counts the step's first objects that need not be applied again.
	applied int
	// faults are the objects that were refused.
	faults []fault
}

type fault struct {
	// object is blank for a deletion.
	object manifest.Object
	err    error
}

// overrides returns what was asked of the current sync alone.
func (s *state) overrides() *core.SyncOverrides {
	return protocol.CurrentSync(s.release).Overrides
}

func (s *state) policy() core.SyncPolicy {
	return protocol.Policy(s.release, s.overrides())
}

func (s *state) waitFor(reason, message string) step {
	s.waiting = cause{reason, message}
	return step{verb: wait}
}

// hasCome is true once a time has passed, and until then has the Release looked at again when it does.
func (s *state) hasCome(when time.Time) bool {
	if !s.now.Before(when) {
		return true
	}
	if s.nextLook.IsZero() || when.Before(s.nextLook) {
		s.nextLook = when
	}
	return false
}

func (s *state) lookIn(pause time.Duration) {
	s.hasCome(s.now.Add(pause))
}

// growingPause spaces the checks of something that no watch reports, by how long it has been waited for.
func growingPause(waited time.Duration) time.Duration {
	return min(max(waited/4, settlingPause), 10*time.Second)
}

// stamp is the time as a status stores it.
func (s *state) stamp() *metav1.Time {
	return &metav1.Time{Time: s.now.Truncate(time.Second)}
}

func (s *state) preciseStamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: s.now.Truncate(time.Microsecond)}
}

// hasLasted is true once a duration has passed since a stamp. It errs on the late side, as a stamp is cut to the second.
func (s *state) hasLasted(since *metav1.Time, duration time.Duration) bool {
	return s.hasCome(since.Add(duration + time.Second))
}
