package syncer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

var (
	errConflict = errors.New("conflict")
	errCrash    = errors.New("crash")
	modelObject = manifest.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "ns", Name: "app"}
)

// model runs the real planners of the syncer and the executor against an API and a cluster in memory.
type model struct {
	t   *rapid.T
	now time.Time
	// versions holds every version of the Release, for stale reads. The index is the resourceVersion.
	versions []*core.Release
	gone     bool
	cluster  modelCluster
	commit   int
	applied  bool
	// calm ends the faults, so that the history can come to an end.
	calm bool
	// syncerWrote is the oldest version that the syncer can still read. The executor can read any.
	syncerWrote int
	inExecutor  bool
	passedGates map[core.OpenPhase]bool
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

// chance is true about once in so many times, and shrinks towards false.
func (m *model) chance(name string, oneIn int) bool {
	return !m.calm && rapid.Uint64().Draw(m.t, name)*0x9E3779B97F4A7C15>>32%uint64(oneIn) == uint64(oneIn)-1
}

// staleIndex picks the newest of so many versions or, now and then, one a little older.
func (m *model) staleIndex(count, oldest int) int {
	if m.chance("stale", 5) {
		return max(oldest, count-1-rapid.IntRange(1, 8).Draw(m.t, "lag"))
	}
	return count - 1
}

// between is the moment between two actions, at which anything can happen.
func (m *model) between() {
	if m.chance("crash", 25) {
		panic(errCrash)
	}
	if m.inExecutor && m.chance("interleave", 10) {
		m.inExecutor = false
		rapid.SampledFrom([]func(){m.syncerPass, m.user, m.kubelet}).Draw(m.t, "meanwhile")()
		m.inExecutor = true
	}
}

func survive(pass func()) {
	defer func() {
		if cause := recover(); cause != nil && cause != any(errCrash) {
			panic(cause)
		}
	}()
	pass()
}

// Store is a conditional write, which a crash can follow before its answer is read.
func (m *model) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	m.between()
	before := m.latest()
	if m.gone || release.ResourceVersion != before.ResourceVersion {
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

func contentOf(number int64, renderRef string) *revision.Content {
	if number == 0 {
		return &revision.Content{}
	}
	content := &revision.Content{Number: number}
	content.Render = manifest.Render{Ref: renderRef, Objects: []manifest.Object{{Placed: manifest.Placed{Ref: modelObject}}}}
	return content
}

func currentContent(release *core.Release) *revision.Content {
	return contentOf(protocol.CurrentSync(release).Number, protocol.CurrentSync(release).RenderRef)
}

func (m *model) Observe(release *core.Release) hook.Input {
	m.cluster.changed()
	return hook.Input{
		Now: m.now, Release: release, Cluster: &core.Cluster{}, Content: currentContent(release),
		Workloads: m.cluster.history[m.staleIndex(len(m.cluster.history), 0)],
	}
}

func (m *model) Do(release *core.Release, action hook.Action) hook.Outcome {
	m.between()
	if m.chance("request lost", 20) {
		return hook.Outcome{Problem: "timeout"}
	}
	var outcome hook.Outcome
	switch run := m.cluster.find(func(run *modelRun) bool { return run.UID == action.UID && !run.gone }); {
	case action.Verb == hook.Create:
		outcome = m.cluster.create(action, release.UID)
	case action.Verb == hook.Read:
		outcome.Found = m.cluster.snapshot()
		if run != nil {
			run.readAsRunning = run.running
		}
	case run == nil:
	case action.Verb == hook.Start:
		m.checkStart(run)
		run.Held, run.Suspended, run.letGo = false, false, true
	case action.Verb == hook.Stop:
		run.Stopped = true
	case action.Verb == hook.Delete:
		m.checkDelete(release, run)
		run.delete(action.AwaitPods)
		outcome.Deleted = true
	}
	m.cluster.changed()
	m.between()
	if m.chance("answer lost", 20) {
		return hook.Outcome{Problem: "timeout"}
	}
	return outcome
}

func (m *model) executorPass() {
	m.inExecutor = true
	defer func() { m.inExecutor = false }()
	for _, run := range m.cluster.runs {
		run.readAsRunning = run.running
	}
	// A conflict ends the pass, as it does in the executor.
	survive(func() { _, _ = hook.Drive(m.versions[m.staleIndex(len(m.versions), 0)], m) })
}

// syncerPass has the shape of pass.run.
func (m *model) syncerPass() {
	stored := m.versions[m.staleIndex(len(m.versions), m.syncerWrote)]
	s := &state{now: m.now, release: stored.DeepCopy(), content: currentContent(stored)}
	store := func() bool {
		s.conclude()
		var err error
		stored, err = m.Store(stored, s.release.Status)
		return err == nil
	}
	survive(func() {
		if stored.DeletionTimestamp == nil {
			m.render(s)
		}
		for {
			s.live = map[manifest.Ref]sighting{}
			if m.applied {
				s.live[modelObject] = sighting{Live: &apply.Live{}}
			}
			advance := s.advance
			if stored.DeletionTimestamp != nil {
				advance = s.advanceDeletion
			}
			next := advance()
			if cause := s.rollbackCause(); next.verb == wait && cause != "" && s.hooksHaveEnded() {
				if !store() {
					return
				}
				s.beginRollback(contentOf(s.content.Number+1, s.release.Status.LastHealthy.RenderRef), cause)
				continue
			}
			if next.verb != dryRun && next.verb != checkOthers && !store() || next.verb == wait || !m.takeStep(s, next) {
				return
			}
		}
	})
}

func (m *model) render(s *state) {
	if !s.isApproved() {
		ref := fmt.Sprint("render-", m.commit, "-", s.release.Spec.TargetNamespace)
		s.noteRender(renderer.Result{Commit: strconv.Itoa(m.commit), Rendered: &contentOf(1, ref).Rendered})
	}
	if s.mayBegin() {
		s.begin(contentOf(s.release.Status.Render.Number, s.release.Status.Render.RenderRef))
	}
}

func (m *model) takeStep(s *state, next step) bool {
	sync := protocol.CurrentSync(s.release).Number
	switch next.verb {
	case finalize:
		m.checkGateWasPassed(sync, core.PhasePostDelete)
		m.gone = true
		return false
	case checkOthers:
		s.others.checked = true
	case remove:
		m.checkGateWasPassed(sync, core.PhasePreDelete)
		m.applied = false
		return false
	case applyWave:
		m.checkGateWasPassed(sync, core.PhasePreSync)
		if m.chance("apply fails", 4) {
			// With nothing to do until its retry, the next turn stores the failure.
			s.record(next, outcome{faults: []fault{{err: errors.New("refused")}}})
			return true
		}
		m.applied = true
	}
	return s.record(next, outcome{applied: len(next.objects)})
}

func (m *model) kubelet() {
	for _, run := range m.cluster.runs {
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
	m.cluster.changed()
}

func (m *model) request(request core.Request) {
	m.change(func(release *core.Release) {
		request.ID, request.User = int64(len(release.Status.Requests)+1), "user"
		release.Status.Requests = append(release.Status.Requests, request)
	})
}

// act asks to retry or skip a run, as the API server would allow it.
func (m *model) act(action core.Action, run core.RunReference) {
	if protocol.CheckHookAction(m.latest(), action, run) == nil {
		m.request(core.Request{Action: action, Run: &run})
	}
}

func (m *model) editSpec(edit func(*core.Release)) {
	m.change(func(release *core.Release) {
		edit(release)
		release.Generation++
	})
}

func (m *model) user() {
	switch rapid.IntRange(0, 11).Draw(m.t, "user") {
	case 0, 1, 2:
		m.change(m.editHooks)
	case 3:
		m.commit = rapid.IntRange(0, 2).Draw(m.t, "commit")
	case 4:
		m.change(func(release *core.Release) {
			release.Labels["run"] = strconv.FormatBool(release.Labels["run"] != "true")
		})
	case 5:
		m.editSpec(func(release *core.Release) {
			m.editHooks(release)
			release.Spec.TargetNamespace = rapid.SampledFrom([]string{"", "other"}).Draw(m.t, "namespace")
		})
	case 6:
		m.editSpec(func(release *core.Release) {
			release.Spec.Suspend, release.Spec.SyncPolicy.Automatic = m.chance("suspend", 4), !m.chance("manual", 3)
			release.Spec.FailurePolicy.Rollback = drawRollback(m.t)
		})
	case 7:
		asked := core.SyncRequestSpec{SyncOverrides: core.SyncOverrides{NoHooks: m.chance("no hooks", 3)}}
		if protocol.CheckAsked(m.latest(), asked) == nil {
			m.request(core.Request{Action: core.ActionSync, Sync: &asked})
		}
	case 8, 9, 10:
		if runs := protocol.CurrentRuns(m.latest()); len(runs) > 0 {
			action := rapid.SampledFrom([]core.Action{core.ActionRetry, core.ActionSkip}).Draw(m.t, "action")
			m.act(action, rapid.SampledFrom(runs).Draw(m.t, "run").Reference())
		}
	default:
		if m.latest().DeletionTimestamp == nil && m.chance("delete", 2) {
			m.editSpec(func(release *core.Release) { release.DeletionTimestamp = &metav1.Time{Time: m.now} })
		}
	}
}

// editHooks adds, replaces or removes one hook.
func (m *model) editHooks(release *core.Release) {
	all := &release.Lifecycle
	hooks := rapid.SampledFrom([]*[]core.LifecycleHookSpec{
		&all.PreSync, &all.PreSync, &all.PostSync, &all.SyncFailed, &all.PreDelete, &all.PostDelete,
	}).Draw(m.t, "phase")
	spec := drawHook(m.t)
	*hooks = slices.DeleteFunc(*hooks, func(old core.LifecycleHookSpec) bool { return old.Name == spec.Name })
	if !m.chance("remove", 4) {
		*hooks = append(*hooks, spec)
	}
}
