package chaos

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// awaitIdle waits until all Releases are idle, and describes the Releases that stay stuck. Writing to a Release would cause a
// reconcile and hide that the Release was stuck, so awaitIdle changes only the Releases that are waiting for the user.
func (u *user) awaitIdle() (stuck []string) {
	u.node.disableFailures.Store(true)
	began := time.Now()
	defer func() {
		u.node.disableFailures.Store(false)
		u.idleWaitTime += time.Since(began)
	}()
	for _, s := range u.slots {
		if s.version == brokenVersion && !s.deletionRequested {
			u.renderNext(s)
		} else if s.pinned && !s.deletionRequested {
			u.unpin(s)
		}
	}
	// Add a commit to each repository, because a Release that is Ready must also still follow its source.
	for first := 0; first < len(u.slots); first += releasesPerRepository {
		u.commit(u.slots[first].App, nil)
	}

	// The timeout restarts whenever a Release becomes idle, because the remaining work grows with the number of Releases.
	remaining, resynced := slices.Clone(u.slots), sets.New[syncID]()
	for progressed := time.Now(); len(remaining) > 0 && time.Since(progressed) < harness.WaitTimeout; time.Sleep(4 * harness.PollInterval) {
		before := len(remaining)
		remaining = slices.DeleteFunc(remaining, func(s *releaseSlot) bool { return u.advanceToIdle(s, resynced) })
		if len(remaining) < before {
			progressed = time.Now()
		}
	}
	for _, s := range remaining {
		status, _ := s.Kubectl("get", "release", s.Name, "--output=jsonpath={.status}")
		stuck = append(stuck, fmt.Sprintf("%s (%s) should be at %s, commit %s: %s", s.Name, s.uid, versionName(s.version), s.Git("rev-parse", "HEAD"), status))
	}
	return stuck
}

// advanceToIdle does whatever a Release needs from the user, and reports whether the Release is idle.
func (u *user) advanceToIdle(s *releaseSlot, resynced sets.Set[syncID]) bool {
	release := u.read(s)
	if release == nil {
		if s.version == brokenVersion {
			s.version = 0
			u.commit(s.App, harness.Files{s.path(0): manifests(s.Name, 0, s.withChartHook)})
		}
		u.recreate(s)
		return false
	}
	u.followDeletion(s)
	if run, isOpen := openApproval(release); isOpen {
		u.decide(s, core.ActionApprove, run)
	}
	needsSync := isRolledBack(release)
	if run, blocked := blockingRun(release); blocked && s.mayHavePolicy && isLateRunOfRelease(release, run) {
		// A policy forbids the retry of such a run, and may have canceled one that was already requested.
		needsSync = true
	} else if blocked {
		u.requestHookAction(s, core.ActionRetry, run)
	}
	if id := (syncID{s.uid, syncNumber(release)}); needsSync && !s.deletionRequested && !resynced.Has(id) && u.requestSync(s) {
		resynced.Insert(id)
	}
	if verdict := release.Status.HookVerdict; !isIdle(release) || verdict == nil || len(verdict.Pending) > 0 || s.isDependencyDeleted() ||
		release.Status.Render.Revision != s.Git("rev-parse", "HEAD") {
		return false
	}
	var config corev1.ConfigMap
	_, err := u.retryUntilAnswered(func(ctx context.Context) error {
		return sandbox.Client.Get(ctx, s.Key(objectName(s.Name, partConfig)), &config)
	})
	if err != nil || config.Annotations[annotationVersion] != versionName(s.version) {
		return false
	}
	// Under a policy, a hook that was added waits for the next sync.
	if !s.mayHavePolicy {
		s.idleSync = syncNumber(release)
	}
	return true
}
