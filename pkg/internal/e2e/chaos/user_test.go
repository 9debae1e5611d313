package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/e2e/harness"
)

const (
	releasesPerRepository = 5
	turnPause             = 20 * time.Millisecond
	// mostBusy is how many Releases are kept at work. With more, two cores would complete no sync between two kills.
	mostBusy = 10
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
	version, previous       int
	changedAt, busySince    time.Time
}

// user changes the Releases, and remembers what it asked for.
type user struct {
	t        *testing.T
	dice     *rand.Rand
	cluster  *cluster
	view     *view
	subjects []*subject
	told     story
	// answered holds the runs that have been mended, retried or skipped.
	answered sets.Set[types.UID]
	counts   map[string]int
}

func newUser(t *testing.T, cluster *cluster, count int) *user {
	u := &user{
		t: t, dice: dice("user"), cluster: cluster, view: watchReleases(t.Context()), answered: sets.New[types.UID](), counts: map[string]int{},
		told: story{lives: map[types.UID]*life{}, retried: sets.New[types.UID](), skipped: map[types.UID]moment{}},
	}
	for len(u.subjects) < count {
		app, files := sandbox.NewApp(t), harness.Files{}
		for range min(releasesPerRepository, count-len(u.subjects)) {
			i := len(u.subjects)
			s := &subject{App: app.Named(fmt.Sprint("r", i)), byCommit: i%2 == 0, withChartHook: i%3 == 0}
			for version := range versions {
				files[s.path(version)] = manifests(s.Name, version, s.withChartHook)
			}
			files[s.path(0)] = manifests(s.Name, 0, s.withChartHook)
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
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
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
	return release == nil || !atRest(release) || time.Since(s.changedAt) < changeShows
}

// meddle looks at one Release, and may change it.
func (u *user) meddle() {
	time.Sleep(turnPause)
	s := u.subjects[u.dice.IntN(len(u.subjects))]
	release := u.view.get(s.uid)
	if release == nil {
		u.recreate(s)
		return
	}
	if run, blocked := blocker(release); blocked {
		u.unblock(s, run)
		return
	}
	switch busy := slices.DeleteFunc(slices.Clone(u.subjects), func(s *subject) bool { return !u.isBusy(s) }); {
	case s.deleted:
	case !slices.Contains(busy, s) && len(busy) < mostBusy:
		s.busySince = time.Now()
		u.change(s, release)
	case slices.Contains(busy, s) && time.Since(s.busySince) < longestInterrupted && u.dice.IntN(interruptOdds) == 0:
		u.counts["changes to a Release at work"]++
		u.change(s, release)
	}
}

// finish retries the gates that have failed and waits for all to come to rest. It describes the Releases that do not.
func (u *user) finish() (stuck []string) {
	// Patience counts from the last progress, as the work that is left grows with the number of Releases.
	left := slices.Clone(u.subjects)
	for progressed := time.Now(); len(left) > 0 && time.Since(progressed) < harness.Patience; time.Sleep(4 * harness.PollPause) {
		before := len(left)
		if left = slices.DeleteFunc(left, u.hasArrived); len(left) < before {
			progressed = time.Now()
		}
	}
	for _, s := range left {
		status, _ := s.Kubectl("get", "release", s.Name, "--output=jsonpath={.status}")
		stuck = append(stuck, fmt.Sprintf("%s should be at %s: %s", s.Name, versionName(s.version), status))
	}
	return stuck
}

func (u *user) hasArrived(s *subject) bool {
	release := u.read(s)
	if release == nil {
		u.recreate(s)
		return false
	}
	if run, blocked := blocker(release); blocked && !u.answered.Has(run.ResourceUID) {
		u.ask(s, core.ActionRetry, run)
	}
	var last corev1.ConfigMap
	if !atRest(release) || s.byCommit && release.Status.Render.Revision != s.Git("rev-parse", "HEAD") ||
		!s.Exists(s.Name, &last) || last.Annotations[noteVersion] != versionName(s.version) {
		return false
	}
	if verdict := release.Status.HookVerdict; verdict == nil || len(verdict.Pending) > 0 {
		return false
	}
	s.finalSync = syncNumber(release)
	return true
}

func (u *user) story() story {
	u.told.completed = u.view.completedSyncs()
	for uid, life := range u.told.lives {
		if life.finalSync > 0 {
			u.told.completed.Insert(syncID{uid, life.finalSync})
		}
	}
	return u.told
}

func (u *user) report() string {
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(u.counts)) {
		parts = append(parts, fmt.Sprint(u.counts[what], " ", what))
	}
	return "asked for: " + strings.Join(parts, ", ") + "\n"
}
