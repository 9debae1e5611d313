package syncplan

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// modelExecutor is the World of the real executor loop.
type modelExecutor struct{ *model }

func (m modelExecutor) Observe(release *core.Release) hook.Input {
	m.workloads.changed()
	return hook.Input{
		Now: m.now, Release: release, Cluster: &core.Cluster{}, Content: m.revision(protocol.CurrentSync(release).Number),
		Workloads: m.workloads.history[m.staleIndex(len(m.workloads.history), 0)],
	}
}

func (m modelExecutor) Store(release *core.Release, status core.ReleaseStatus) (*core.Release, error) {
	return m.store(release, status)
}

func (m modelExecutor) Do(release *core.Release, action hook.Action) hook.Outcome {
	m.between()
	if m.chance("request lost", 20) {
		return hook.Outcome{Error: "timeout"}
	}
	var outcome hook.Outcome
	switch run := m.workloads.find(func(run *modelRun) bool { return run.UID == action.UID && !run.gone }); {
	case action.Verb == hook.Create:
		outcome = m.workloads.create(action, release.UID)
	case action.Verb == hook.Read:
		outcome.Found = m.workloads.snapshot()
		if run != nil {
			run.readAsRunning = run.running
		}
	case run == nil:
	case action.Verb == hook.Start:
		m.checkStart(run)
		run.Held, run.Suspended, run.wasStarted = false, false, true
	case action.Verb == hook.Stop:
		run.Stopped = true
	case action.Verb == hook.Delete:
		m.checkDelete(release, run)
		run.delete(action.WaitForPods)
		outcome.Deleted = true
	}
	m.workloads.changed()
	m.between()
	if m.chance("answer lost", 20) {
		return hook.Outcome{Error: "timeout"}
	}
	return outcome
}

func (m *model) runExecutor() {
	m.inExecutor = true
	defer func() { m.inExecutor = false }()
	for _, run := range m.workloads.runs {
		run.readAsRunning = run.running
	}
	// A conflict ends the reconcile, as it does in the executor.
	recoverFromCrash(func() { _, _ = hook.Reconcile(m.versions[m.staleIndex(len(m.versions), 0)], modelExecutor{m}) })
}
