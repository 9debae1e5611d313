package syncplan

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	errConflict = errors.New("conflict")
	errCrash    = errors.New("crash")
)

// model runs the real loops of the syncer and the executor against an API server and a cluster in memory. It adds stale reads,
// failed requests and crashes to a fakeWorld.
type model struct {
	*fakeWorld
	t *rapid.T
	// versions holds every version of the Release, for stale reads. The index is the resourceVersion.
	versions  []*core.Release
	workloads modelWorkloads
	// commit is an index into commits.
	commit int
	// watched is what the syncer's watches show of the objects.
	watched map[string]fakeObject
	// calm ends the failures, so that the history can come to an end.
	calm bool
	// syncerWrote is the oldest version that the syncer can still read. The executor can read any version.
	syncerWrote int
	inExecutor  bool

	// These fields record what has really happened, for the invariants.
	passedPhases     map[core.OpenPhase]bool
	applied          sets.Set[syncObject]
	lastApplyingSync int64
	wasHealthy       sets.Set[syncObject]
	deleted          sets.Set[types.UID]
	approvers        map[approval][]string
	receiver         modelReceiver
	// verbs counts the syncer's steps, and the approvals and gates that were passed, over all histories.
	verbs map[Verb]int
}

// syncObject is an object that a sync has applied.
type syncObject struct {
	sync int64
	name string
}

func (m *model) latest() *core.Release {
	return m.versions[len(m.versions)-1]
}

func (m *model) change(edit func(*core.Release)) *core.Release {
	next := m.latest().DeepCopy()
	edit(next)
	next.ResourceVersion = strconv.Itoa(len(m.versions))
	m.versions = append(m.versions, next)
	return next
}

// chance returns true about once in oneIn calls. When a failing history is shrunk, it shrinks towards false.
func (m *model) chance(name string, oneIn int) bool {
	return !m.calm && rapid.Uint64().Draw(m.t, name)*0x9E3779B97F4A7C15>>32%uint64(oneIn) == uint64(oneIn)-1
}

// staleIndex usually picks the newest of count versions, and sometimes an older one.
func (m *model) staleIndex(count, oldest int) int {
	if m.chance("stale", 5) {
		return max(oldest, count-1-rapid.IntRange(1, 8).Draw(m.t, "lag"))
	}
	return count - 1
}

// between is the moment between two requests, at which the process can crash and others can act.
func (m *model) between() {
	if m.chance("crash", 25) {
		panic(errCrash)
	}
	if m.inExecutor && m.chance("interleave", 10) {
		m.inExecutor = false
		rapid.SampledFrom([]func(){m.runSyncer, m.user, m.platformTeam, m.kubelet}).Draw(m.t, "meanwhile")()
		m.inExecutor = true
	}
}

func recoverFromCrash(reconcile func()) (crashed bool) {
	defer func() {
		cause := recover()
		if crashed = cause != nil; crashed && cause != any(errCrash) {
			panic(cause)
		}
	}()
	reconcile()
	return false
}

// store is a conditional write of the status. The writer can crash before it reads the response.
func (m *model) store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	m.between()
	before := m.latest()
	if m.isGone || release.ResourceVersion != before.ResourceVersion {
		return nil, errConflict
	}
	if !equality.Semantic.DeepEqual(status, before.Status) {
		m.checkWrite(before, m.change(func(next *core.Release) { next.Status = *status.DeepCopy() }))
	}
	stored := m.latest()
	if !m.inExecutor {
		m.syncerWrote = len(m.versions) - 1
	}
	m.between()
	return stored, nil
}

// kubelet lets the workloads of the hooks take a step, and the applied objects become healthy or degraded.
func (m *model) kubelet() {
	for _, run := range m.workloads.runs {
		exit := core.HookSucceeded
		if m.chance("fails", 3) {
			exit = core.HookFailed
		}
		if !m.chance("slow", 3) {
			run.advance(exit)
		}
		if !run.gone && m.chance("deleted by someone", 40) {
			run.delete(false)
		}
	}
	m.workloads.changed()

	for _, name := range slices.Sorted(maps.Keys(m.objects)) {
		switch object := m.objects[name]; {
		case object.Health != progressing || m.chance("slow", 3):
		case object.digest == brokenDigest:
			m.update(name, func(object *fakeObject) { object.Health = degraded })
		default:
			m.update(name, func(object *fakeObject) { object.Health = Health{} })
			m.wasHealthy.Insert(syncObject{object.sync, name})
		}
	}
}
