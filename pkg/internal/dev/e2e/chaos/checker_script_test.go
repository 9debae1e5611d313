package chaos

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const scriptedRelease types.UID = "release"

var (
	migrate = core.HookReference{Phase: core.PhasePreSync, Name: "migrate"}
	warm    = core.HookReference{Phase: core.PhasePreSync, Name: "warm"}
	verify  = core.HookReference{Phase: core.PhasePostSync, Name: "verify"}
	alert   = core.HookReference{Phase: core.PhaseSyncFailed, Name: "alert"}
	backup  = core.HookReference{Phase: core.PhasePreDelete, Name: "backup"}

	scriptStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// script builds the history of one Release for the checker's table tests. All hooks of the Release are Jobs.
type script struct {
	history
	releaseInstance *releaseInstance
	sync            int64
	version         int
	objects         map[part]change
	// commit is the commit of the syncs that begin from now on.
	commit string
}

// newScript returns a history in which sync 1 has delivered version 0.
func newScript() *script {
	s := &script{objects: map[part]change{}, releaseInstance: &releaseInstance{name: "app", uid: scriptedRelease, hooks: []*hookPlan{
		{HookReference: migrate, blocking: true, timeout: hookTimeout},
		{HookReference: verify, blocking: true},
		{HookReference: alert},
		{HookReference: backup, blocking: true},
	}}}
	s.reported = newReported()
	s.requested = requested{instances: map[types.UID]*releaseInstance{scriptedRelease: s.releaseInstance}, retried: sets.New[types.UID](), skipped: map[types.UID]revision{}}
	s.deliver(0)
	return s
}

func (s *script) now() revision {
	return revision(len(s.changes))
}

func (s *script) add(c change) change {
	c.at, c.release = s.now()+1, cmp.Or(c.release, scriptedRelease)
	s.changes = append(s.changes, c)
	return c
}

func (s *script) report(edit func(*syncReport)) {
	id := syncID{scriptedRelease, s.sync}
	report := s.reported.syncs[id]
	edit(&report)
	s.reported.syncs[id] = report
}

func (s *script) begin(version int) {
	s.sync, s.version = s.sync+1, version
	s.releaseInstance.requestedSyncs++
	s.report(func(report *syncReport) { report.renderRef, report.beganAfter = versionName(version), s.now() })
}

func (s *script) complete() {
	s.report(func(report *syncReport) { report.completed, report.completedAt = true, s.now() })
}

// start adds a Job that has been allowed to start.
func (s *script) start(hook core.HookReference) change {
	id := runID{scriptedRelease, core.RunReference{HookReference: hook, Sync: s.sync, Attempt: 1}}
	for _, earlier := range s.reported.runs {
		if earlier.HookReference == hook && earlier.Sync == s.sync {
			id.Attempt++
		}
	}
	job := s.add(change{
		uid: types.UID(fmt.Sprint("job-", s.now())), hook: hook, sync: s.sync, version: versionName(s.version), renderRef: versionName(s.version), commit: s.commit,
	})
	s.reported.runs[job.uid] = runReport{runID: id}
	return job
}

func outcomeOf(code int32) outcome {
	if code == 0 {
		return succeeded
	}
	return failed
}

// pod adds a Pod of a Job that has exited with the given code.
func (s *script) pod(job change, code int32) {
	s.add(change{uid: types.UID(fmt.Sprint("pod-", s.now())), job: job.uid, hook: job.hook, containerStarted: true, outcome: outcomeOf(code), exitCode: &code})
}

func (s *script) end(job change, result outcome, after time.Duration) {
	job.outcome, job.seenAt = result, scriptStart.Add(after)
	s.add(job)
}

func (s *script) record(job change, state core.HookState, code *int32, took time.Duration) {
	s.reported.records = append(s.reported.records, record{runID: s.reported.runs[job.uid].runID, spec: core.HookRunSpec{
		State: state, ExitCode: code, StartedAt: &metav1.Time{Time: scriptStart}, CompletedAt: &metav1.Time{Time: scriptStart.Add(took)},
	}})
}

func (s *script) runUnrecorded(hook core.HookReference, code int32) change {
	job := s.start(hook)
	s.pod(job, code)
	s.end(job, outcomeOf(code), time.Second)
	return job
}

func (s *script) run(hook core.HookReference, code int32) change {
	job := s.runUnrecorded(hook, code)
	s.record(job, map[outcome]core.HookState{succeeded: core.HookSucceeded, failed: core.HookFailed}[outcomeOf(code)], &code, time.Second)
	return job
}

func (s *script) write(part part, version int) {
	object, exists := s.objects[part]
	if !exists {
		object = change{name: string(part), uid: types.UID(fmt.Sprint(part, s.now())), part: part}
	}
	object.version = versionName(version)
	s.objects[part] = s.add(object)
}

func (s *script) remove(part part) {
	object := s.objects[part]
	object.deleting, object.removedFromStore = true, true
	s.add(object)
	delete(s.objects, part)
}

// apply adds the writes and the prune of a correct sync.
func (s *script) apply() {
	s.write(partCronJob, s.version)
	s.write(partConfig, s.version)
	if versionContains(versionName(s.version), partOptional) {
		s.write(partOptional, s.version)
	} else if _, exists := s.objects[partOptional]; exists {
		s.remove(partOptional)
	}
}

func (s *script) deliver(version int) {
	s.begin(version)
	s.run(migrate, 0)
	s.apply()
	s.run(verify, 0)
	s.complete()
}

func (s *script) failWave() {
	s.begin(brokenVersion)
	s.run(migrate, 0)
	s.apply()
	s.report(func(report *syncReport) { report.lastFailure = core.StageApply })
}

func (s *script) rollBack(version int) {
	s.begin(version)
	s.releaseInstance.requestedSyncs--
	s.report(func(report *syncReport) { report.automaticRollback = true })
	s.apply()
	s.complete()
}

func (s *script) deleteRelease(backupCode int32) {
	s.run(backup, backupCode)
	for part := range s.objects {
		s.remove(part)
	}
	s.releaseInstance.removedFromStore = true
}

// continueLeader adds a freeze of the leader, which calls writes when it continues. sync is the sync that the leader was applying
// when it was frozen, or 0 if it was applying none.
func (s *script) continueLeader(sync int64, writes func()) {
	frozen := freeze{continuedAt: s.now()}
	if sync > 0 {
		frozen.writing = map[types.UID]int64{scriptedRelease: sync}
	}
	writes()
	frozen.replacedAt = s.now()
	s.freezes = append(s.freezes, frozen)
}

// trimAfter adds the given number of syncs, and then deletes the first HookRun.
func (s *script) trimAfter(syncs int) {
	for range syncs {
		s.deliver(0)
	}
	first := s.reported.records[0]
	first.removedFromStore, first.at = true, s.now()
	s.reported.records = append(s.reported.records, first)
}
