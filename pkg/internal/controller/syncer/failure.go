package syncer

import (
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	// settlingTime is how long the target may take to act on an object that others use, such as a CRD.
	settlingTime  = 10 * time.Second
	settlingPause = 200 * time.Millisecond
	// retryPause spaces the tries of what is no stage of a sync, and so has no back-off.
	retryPause = 5 * time.Second
	// shortestRetry bounds the writes that a failing sync can cause, whatever its retryBackoff says.
	shortestRetry = time.Second
)

// fail notes that the current stage has failed. A wave or the prune opens syncFailed, which stays open until the sync goes on.
func (s *state) fail(message string) step {
	sync := s.release.Status.LastAttempted
	if sync.Stage == core.StageDone {
		s.lookIn(retryPause)
		if s.namespaceIsDue() {
			return s.waitFor(core.ReasonApplyFailed, message)
		}
		return s.waitFor(core.ReasonPruneFailed, message)
	}
	count := ptr.Deref(sync.Failure, core.SyncFailure{}).Count + 1
	sync.Failure = &core.SyncFailure{Stage: sync.Stage, Message: text.Clip(message), Count: count, FailedAt: s.preciseStamp()}
	if sync.Stage == core.StageApply || sync.Stage == core.StagePrune {
		s.open(core.PhaseSyncFailed)
	}
	s.mayRetry()
	return step{verb: wait}
}

// mayRetry is true unless the sync has failed, and its back-off or its syncFailed hooks have yet to end.
func (s *state) mayRetry() bool {
	failure := s.release.Status.LastAttempted.Failure
	if failure == nil || failure.Count == 0 {
		return true
	}
	if s.retriesAreSpent() || !s.hasCome(failure.FailedAt.Add(max(backoff(s.policy().RetryBackoff, failure.Count), shortestRetry))) {
		return false
	}
	return s.release.Status.HookPhase == nil || protocol.Gate(s.release, core.PhaseSyncFailed) != core.ResultRunning
}

func (s *state) retriesAreSpent() bool {
	limit, sync := s.policy().RetryBackoff.Limit, s.release.Status.LastAttempted
	return limit != nil && sync != nil && sync.Failure != nil && sync.Failure.Count > *limit
}

// backoff returns the wait after so many failures in a row.
func backoff(policy core.RetryBackoff, failures int32) time.Duration {
	pause := ptr.Deref(policy.Initial, metav1.Duration{Duration: 5 * time.Second}).Duration
	longest := ptr.Deref(policy.Max, metav1.Duration{Duration: 5 * time.Minute}).Duration
	factor := ptr.Deref(policy.Factor, 2)
	for ; failures > 1 && factor > 1; failures-- {
		if pause > longest/time.Duration(factor) {
			return longest
		}
		pause *= time.Duration(factor)
	}
	return min(pause, longest)
}

// isPutOff is true of a dry run that failed only for want of something that this sync has yet to apply.
func isPutOff(content *revision.Content, fault fault) bool {
	return !errors.Is(fault.err, errOwned) && slices.ContainsFunc(fault.object.Uses, func(used manifest.ID) bool {
		if used.Kind == manifest.CRD.Kind && slices.Contains(content.Changed, used.Kind+"/"+used.Name) {
			return true
		}
		return lacksSomething(fault.err)
	})
}

// isLasting is false of a refusal that only means that the target has yet to catch up with what was just applied.
func (s *state) isLasting(fault fault) bool {
	if _, inTheWay := errors.AsType[*apply.InTheWayError](fault.err); inTheWay || errors.Is(fault.err, errNotDroppedYet) {
		return false
	}
	return !isPutOff(s.content, fault) || s.now.Sub(s.release.Status.LastAttempted.ProgressedAt.Time) > settlingTime
}

// lacksSomething knows that admission reports a missing ServiceAccount or PriorityClass as forbidden.
func lacksSomething(err error) bool {
	return target.IsAbsent(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " found")
}

func describeFaults(faults []fault) string {
	messages := make([]string, len(faults))
	for i, fault := range faults {
		messages[i] = fault.err.Error()
	}
	return text.List(slices.Compact(messages))
}
