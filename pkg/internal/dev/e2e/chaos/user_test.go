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
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	releasesPerRepository = 5
	turnPause             = 20 * time.Millisecond
	// mostBusy is how many Releases are kept at work. With more, two cores would complete no sync between two kills.
	mostBusy = 10
	// mostRetrying is how many Releases are left to retry the broken version.
	mostRetrying = 3
	// One look in so many at a Release that is at work changes it all the same.
	interruptOdds = 12
	// longestInterrupted is how long a Release at work stays open to that. A stuck one is then left as it is, to be found.
	longestInterrupted = 8 * time.Second
	// changeShows is how long a changed Release counts as at work whatever it says.
	changeShows = 500 * time.Millisecond
)

// subject is a name under which one Release after another lives.
type subject struct {
	*harness.App
	*life
	// byCommit says whether new renders come from Git or from an edit of the spec.
	byCommit, withChartHook bool
	// rollsBack says whether the Release has a failurePolicy.
	rollsBack, pinned    bool
	version, previous    int
	changedAt, busySince time.Time
}

// user changes the Releases, and remembers what it asked for.
type user struct {
	t         *testing.T
	dice      *rand.Rand
	cluster   *cluster
	view      *view
	subjects  []*subject
	node      *kubelet
	requested requested
	// answered holds the runs that have been edited, retried or skipped.
	answered sets.Set[runID]
	counts   map[string]int
	// settling is the time spent in settle.
	settling time.Duration
}

func newUser(t *testing.T, cluster *cluster, view *view, node *kubelet, count int) *user {
	u := &user{
		t: t, dice: dice("user"), cluster: cluster, view: view, node: node, answered: sets.New[runID](), counts: map[string]int{},
		requested: requested{lives: map[types.UID]*life{}, retried: sets.New[types.UID](), skipped: map[types.UID]revision{}},
	}
	for len(u.subjects) < count {
		app, files := sandbox.NewApp(t), harness.Files{}
		for range min(releasesPerRepository, count-len(u.subjects)) {
			i := len(u.subjects)
			s := &subject{App: app.Named(fmt.Sprint("r", i)), byCommit: i%2 == 0, withChartHook: i%3 == 0, rollsBack: i%4 >= 2}
			if i == 1 || i == 4 {
				// Even a short run is to have retries.
				s.version = brokenVersion
			}
			for version := range brokenVersion + 1 {
				files[s.path(version)] = manifests(s.Name, version, s.withChartHook)
			}
			files[s.path(s.version)] = manifests(s.Name, s.version, s.withChartHook)
			u.subjects = append(u.subjects, s)
		}
		app.Commit(files)
	}
	for _, s := range u.subjects {
		u.create(s)
	}
	return u
}

func (s *subject) path(version int) string {
	if s.byCommit {
		return s.Name + ".yaml"
	}
	return fmt.Sprint(s.Name, "-", version, ".yaml")
}

// insist repeats a request until it gets an answer, and says how often it was sent: each try may have been stored.
func (u *user) insist(request func(context.Context) error) (tries int, err error) {
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(2 * harness.PollPause) {
		ctx, cancel := context.WithDeadline(u.t.Context(), deadline)
		err = request(ctx)
		cancel()
		tries++
		if err == nil || isAnswer(err) {
			return tries, err
		}
		require.True(u.t, time.Now().Before(deadline), "the API gave no answer: %v", err)
	}
}

func isAnswer(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || isObjectNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}

// isObjectNotFound reports whether a server that has the kind says that the object does not exist. While the APIServices
// are away, kube-apiserver answers 404 too, but names no object.
func isObjectNotFound(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name != ""
}

func (u *user) must(request func(context.Context) error) {
	u.t.Helper()
	_, err := u.insist(request)
	require.NoError(u.t, err)
}

// read returns a subject's Release as stored, or nil.
func (u *user) read(s *subject) *core.Release {
	release := &core.Release{}
	_, err := u.insist(func(ctx context.Context) error { return sandbox.Client.Get(ctx, s.Key(s.Name), release) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(u.t, err)
	return release
}

func (u *user) isBusy(s *subject) bool {
	release := u.view.get(s.uid)
	return release == nil || !atRest(release) && !isRolledBack(release) && !u.isRetrying(s) || time.Since(s.changedAt) < changeShows
}

// isRetrying reports whether a Release keeps retrying the broken version.
func (u *user) isRetrying(s *subject) bool {
	release := u.view.get(s.uid)
	return release != nil && s.version == brokenVersion && !s.deleted && !s.pinned && hasFailedWave(release) && !s.canRollBack(release)
}

func (s *subject) canRollBack(release *core.Release) bool {
	return s.rollsBack && release.Status.LastHealthy != nil
}

func (u *user) those(matches func(*subject) bool) []*subject {
	return slices.DeleteFunc(slices.Clone(u.subjects), func(s *subject) bool { return !matches(s) })
}

// takeTurn looks at one Release, and may change it. A few Releases are left to retry the broken version until the
// controller manager is frozen, so that it wakes up to retries that are outdated.
func (u *user) takeTurn(managerIsFrozen bool) {
	time.Sleep(turnPause)
	if retrying := u.those(u.isRetrying); len(retrying) > mostRetrying || len(retrying) > 0 && managerIsFrozen {
		u.abandonBrokenVersion(pick(u, retrying...))
		return
	}
	s := pick(u, u.subjects...)
	release := u.view.get(s.uid)
	if release == nil {
		u.recreate(s)
		return
	}
	if run, blocked := blocker(release); blocked {
		u.unblock(s, run)
		return
	}
	switch busy := u.those(u.isBusy); {
	case s.deleted || u.isRetrying(s):
	case !slices.Contains(busy, s) && len(busy) < mostBusy:
		s.busySince = time.Now()
		u.change(s, release)
	case s.version == brokenVersion:
		// It is left to reach the wave that fails.
	case slices.Contains(busy, s) && time.Since(s.busySince) < longestInterrupted && u.dice.IntN(interruptOdds) == 0:
		u.counts["changes to a Release at work"]++
		u.change(s, release)
	}
}

func (u *user) report() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(u.counts)) {
		parts = append(parts, fmt.Sprint(u.counts[what], " ", what))
	}
	return fmt.Sprintf("Waiting for all Releases to come to rest took %s.\nThe user asked for: %s\n", u.settling.Round(time.Second), strings.Join(parts, ", "))
}
