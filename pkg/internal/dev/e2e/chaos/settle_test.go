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

// settle waits for all Releases to come to rest, and describes those that do not. A write to a Release would wake it up
// and hide that it was stuck, so settle touches only those that wait for the user.
func (u *user) settle() (stuck []string) {
	u.node.calm.Store(true)
	began := time.Now()
	defer func() {
		u.node.calm.Store(false)
		u.settling += time.Since(began)
	}()
	for _, s := range u.subjects {
		if s.version == brokenVersion && !s.deleted {
			u.renderNext(s)
		} else if s.pinned && !s.deleted {
			u.unpin(s)
		}
	}
	// A Release that says Ready must also still follow its source.
	for first := 0; first < len(u.subjects); first += releasesPerRepository {
		u.commit(u.subjects[first].App, nil)
	}

	// Patience counts from the last progress, as the work that is left grows with the number of Releases.
	left, resynced := slices.Clone(u.subjects), sets.New[syncID]()
	for progressed := time.Now(); len(left) > 0 && time.Since(progressed) < harness.Patience; time.Sleep(4 * harness.PollPause) {
		before := len(left)
		left = slices.DeleteFunc(left, func(s *subject) bool { return u.bringToRest(s, resynced) })
		if len(left) < before {
			progressed = time.Now()
		}
	}
	for _, s := range left {
		status, _ := s.Kubectl("get", "release", s.Name, "--output=jsonpath={.status}")
		stuck = append(stuck, fmt.Sprintf("%s (%s) should be at %s, commit %s: %s", s.Name, s.uid, versionName(s.version), s.Git("rev-parse", "HEAD"), status))
	}
	return stuck
}

// bringToRest does what a Release is waiting for the user to do, and reports whether the Release has come to rest.
func (u *user) bringToRest(s *subject, resynced sets.Set[syncID]) bool {
	release := u.read(s)
	if release == nil {
		if s.version == brokenVersion {
			s.version = 0
			u.commit(s.App, harness.Files{s.path(0): manifests(s.Name, 0, s.withChartHook)})
		}
		u.recreate(s)
		return false
	}
	if run, blocked := blocker(release); blocked {
		u.ask(s, core.ActionRetry, run)
	}
	if id := (syncID{s.uid, syncNumber(release)}); isRolledBack(release) && !s.deleted && !resynced.Has(id) && u.requestSync(s) {
		resynced.Insert(id)
	}
	if verdict := release.Status.HookVerdict; !atRest(release) || verdict == nil || len(verdict.Pending) > 0 ||
		release.Status.Render.Revision != s.Git("rev-parse", "HEAD") {
		return false
	}
	var config corev1.ConfigMap
	_, err := u.insist(func(ctx context.Context) error {
		return sandbox.Client.Get(ctx, s.Key(objectName(s.Name, partConfig)), &config)
	})
	if err != nil || config.Annotations[noteVersion] != versionName(s.version) {
		return false
	}
	s.restingSync = syncNumber(release)
	return true
}
