package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	releasesPerRepository = 5
	stepInterval          = 20 * time.Millisecond
	// maxBusy is how many Releases are kept busy. With more, a machine with two cores would complete no sync between two kills.
	maxBusy = 10
	// maxRetrying is how many Releases are allowed to keep retrying the broken version.
	maxRetrying = 3
	// When a step picks a busy Release, it changes the Release anyway in one of interruptOdds cases.
	interruptOdds = 12
	// maxInterruptibleTime is how long a busy Release can be changed in that way. After that, a stuck Release is left unchanged
	// so that the test detects it.
	maxInterruptibleTime = 8 * time.Second
	// minBusyTime is how long a Release counts as busy after a change, regardless of its status.
	minBusyTime = 500 * time.Millisecond
)

// releaseSlot is the name of a Release. When the Release has been deleted, the user creates a new Release with the same name.
type releaseSlot struct {
	*harness.App
	*releaseInstance
	// predecessor is the last Release of this name that has been deleted, or nil.
	predecessor *releaseInstance
	// byCommit is true if new renders come from Git commits, and false if they come from edits of the spec.
	byCommit, withChartHook bool
	withGates, withApproval bool
	// mayHavePolicy is true if the user creates policies for the namespace.
	mayHavePolicy bool
	dependency    *releaseSlot
	// rollsBack is true if the Release has a failurePolicy.
	rollsBack, pinned    bool
	version, previous    int
	changedAt, busySince time.Time
}

// user simulates a person who changes the Releases, and records what was requested.
type user struct {
	t         *testing.T
	rng       *rand.Rand
	cluster   *cluster
	view      *view
	slots     []*releaseSlot
	node      *kubelet
	requested requested
	// approver is the client of a second user, because the user who has requested a sync may not approve it.
	approver    clientset.Interface
	runAs       *core.RunAs
	policySlots []*policySlot
	// handled contains the runs that have been edited, retried or skipped.
	handled sets.Set[runID]
	counts  map[string]int
	// idleWaitTime is the time spent in awaitIdle.
	idleWaitTime time.Duration
}

func newUser(t *testing.T, cluster *cluster, view *view, node *kubelet, count int) *user {
	u := &user{
		t: t, rng: newRand("user"), cluster: cluster, view: view, node: node, handled: sets.New[runID](), counts: map[string]int{},
		requested: requested{instances: map[types.UID]*releaseInstance{}, retried: sets.New[types.UID](), skipped: map[types.UID]revision{}},
	}
	u.createAccounts()
	for len(u.slots) < count {
		app, files := sandbox.NewApp(t), harness.Files{}
		mayHavePolicy := len(u.slots)/releasesPerRepository%2 == 0
		if mayHavePolicy {
			u.policySlots = append(u.policySlots, &policySlot{namespace: app.Namespace})
		}
		for range min(releasesPerRepository, count-len(u.slots)) {
			i := len(u.slots)
			s := &releaseSlot{App: app.Named(fmt.Sprint("r", i)), byCommit: i%2 == 0, withChartHook: i%3 == 0, rollsBack: i%4 >= 2}
			s.withGates, s.withApproval, s.mayHavePolicy = i%5 == 0 || i%5 == 2, i%5 == 2, mayHavePolicy
			if distance := dependencyDistances[i%10]; distance > 0 {
				s.dependency = u.slots[i-distance]
			}
			if i == 1 || i == 4 {
				// These Releases start with the broken version, so that even a short test run has retries.
				s.version = brokenVersion
			}
			for version := range brokenVersion + 1 {
				files[s.path(version)] = manifests(s.Name, version, s.withChartHook)
			}
			files[s.path(s.version)] = manifests(s.Name, s.version, s.withChartHook)
			u.slots = append(u.slots, s)
		}
		u.recordCommit(app, func() string { return app.Commit(files) })
	}
	u.changePolicies()
	for _, s := range u.slots {
		u.create(s)
	}
	return u
}

func (s *releaseSlot) path(version int) string {
	if s.byCommit {
		return s.Name + ".yaml"
	}
	return fmt.Sprint(s.Name, "-", version, ".yaml")
}

// retryUntilAnswered repeats a request until it succeeds or fails with a final error. It returns the number of tries, because
// each try may have been stored.
func (u *user) retryUntilAnswered(request func(context.Context) error) (tries int, err error) {
	for deadline := time.Now().Add(harness.WaitTimeout); ; time.Sleep(2 * harness.PollInterval) {
		ctx, cancel := context.WithDeadline(u.t.Context(), deadline)
		err = request(ctx)
		cancel()
		tries++
		if err == nil || isFinalError(err) {
			return tries, err
		}
		require.True(u.t, time.Now().Before(deadline), "the API did not respond in time: %v", err)
	}
}

func isFinalError(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || isObjectNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// isObjectNotFound reports whether the error comes from a server that serves the kind, and means that the object does not exist.
// While the APIServices are deleted, kube-apiserver also responds with 404, but its error names no object.
func isObjectNotFound(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

func (u *user) mustSucceed(request func(context.Context) error) {
	u.t.Helper()
	_, err := u.retryUntilAnswered(request)
	require.NoError(u.t, err)
}

// read returns the stored Release of a slot, or nil if the Release does not exist.
func (u *user) read(s *releaseSlot) *core.Release {
	release := &core.Release{}
	_, err := u.retryUntilAnswered(func(ctx context.Context) error { return sandbox.Client.Get(ctx, s.Key(s.Name), release) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(u.t, err)
	return release
}

func (u *user) isBusy(s *releaseSlot) bool {
	release := u.view.get(s.uid)
	return release == nil || !isIdle(release) && !isRolledBack(release) && !waitsForDependency(release) && !u.isRetrying(s) || time.Since(s.changedAt) < minBusyTime
}

// isRetrying reports whether a Release keeps retrying the broken version.
func (u *user) isRetrying(s *releaseSlot) bool {
	release := u.view.get(s.uid)
	return release != nil && s.version == brokenVersion && !s.deletionRequested && !s.pinned && hasFailedWave(release) && !s.canRollBack(release)
}

func (s *releaseSlot) canRollBack(release *core.Release) bool {
	return s.rollsBack && release.Status.LastHealthy != nil
}

func (u *user) slotsWhere(matches func(*releaseSlot) bool) []*releaseSlot {
	return slices.DeleteFunc(slices.Clone(u.slots), func(s *releaseSlot) bool { return !matches(s) })
}

// step picks one Release, and may change it. A few Releases keep retrying the broken version until the controller manager is
// frozen, so that their retries are outdated when the frozen process continues.
func (u *user) step(managerIsFrozen bool) {
	time.Sleep(stepInterval)
	u.changePolicies()
	if retrying := u.slotsWhere(u.isRetrying); len(retrying) > maxRetrying || len(retrying) > 0 && managerIsFrozen {
		u.abandonBrokenVersion(pick(u, retrying...))
		return
	}
	s := pick(u, u.slots...)
	release := u.view.get(s.uid)
	if release == nil {
		u.recreate(s)
		return
	}
	if u.followDeletion(s) {
		return
	}
	if run, isOpen := openApproval(release); isOpen {
		u.review(s, run)
		return
	}
	if run, blocked := blockingRun(release); blocked {
		u.unblock(s, run)
		return
	}
	switch busy := u.slotsWhere(u.isBusy); {
	case s.deletionRequested || u.isRetrying(s):
	case !slices.Contains(busy, s) && len(busy) < maxBusy:
		s.busySince = time.Now()
		u.change(s, release)
	case s.version == brokenVersion:
		// Do not change the Release, so that its sync reaches the wave that fails.
	case slices.Contains(busy, s) && time.Since(s.busySince) < maxInterruptibleTime && u.rng.IntN(interruptOdds) == 0:
		u.counts["changes to a Release at work"]++
		u.change(s, release)
	}
}

func (u *user) report() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(u.counts)) {
		parts = append(parts, fmt.Sprint(u.counts[what], " ", what))
	}
	return fmt.Sprintf("Waiting for all Releases to come to rest took %s.\nThe user asked for: %s\n", u.idleWaitTime.Round(time.Second), strings.Join(parts, ", "))
}
