package chaos

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

type syncID struct {
	release types.UID
	number  int64
}

// life is what the user did with one Release.
type life struct {
	name  string
	uid   types.UID
	hooks []*hookPlan
	// syncsAskedFor counts the renders and the sync requests.
	syncsAskedFor int64
	deleted, gone bool
	// finalSync is the sync in which the Release came to rest at the end.
	finalSync int64
}

func (l *life) hook(ref core.HookReference) *hookPlan {
	return l.hooks[slices.IndexFunc(l.hooks, func(hook *hookPlan) bool { return hook.HookReference == ref })]
}

// story is all that the judge knows besides the cluster's history.
type story struct {
	lives     map[types.UID]*life
	completed sets.Set[syncID]
	// retried and skipped are by workload. A skip was asked for after its moment.
	retried sets.Set[types.UID]
	skipped map[types.UID]moment
}

type faultKind string

const (
	duplicateRun faultKind = "duplicate runs"
	missingRun   faultKind = "runs missing from a completed sync or deletion"
	pastGate     faultKind = "applies or deletions past a failed gate"
	stuckRelease faultKind = "stuck Releases"
	overlap      faultKind = "overlapping runs"
	outOfOrder   faultKind = "runs out of order"
)

var faultKinds = []faultKind{duplicateRun, missingRun, pastGate, stuckRelease, overlap, outOfOrder}

// run is a workload that was let start.
type run struct {
	// change is the write that let it.
	change
	pods         sets.Set[types.UID]
	begun, ended bool
	result       outcome
}

// findings is the judge's state as it goes through the history, and in the end its verdict.
type findings struct {
	story
	faults map[faultKind][]string
	runs   map[types.UID]*run
	// byRelease holds the runs in the order of their start.
	byRelease map[types.UID][]*run
	// objects holds the version of each of a Release's objects that is on the cluster.
	objects map[types.UID]map[types.UID]string
	// inert are the workloads that were never let start.
	inert   sets.Set[types.UID]
	applies int
}

func judge(history []change, told story) *findings {
	f := &findings{
		story: told, faults: map[faultKind][]string{}, runs: map[types.UID]*run{}, byRelease: map[types.UID][]*run{},
		objects: map[types.UID]map[types.UID]string{}, inert: sets.New[types.UID](),
	}
	for _, change := range history {
		switch {
		case change.hook.Name == "":
			f.seeObject(change)
		case change.job != "":
			f.seePodOfJob(change)
		default:
			f.seeWorkload(change)
		}
	}
	for id := range f.completed {
		f.checkComplete(id)
	}
	for _, life := range f.lives {
		f.checkLife(life)
	}
	return f
}

func (f *findings) fault(kind faultKind, release types.UID, format string, args ...any) {
	f.faults[kind] = append(f.faults[kind], fmt.Sprintf("%s (%s): ", f.lives[release].name, release)+fmt.Sprintf(format, args...))
}

func (r *run) String() string {
	if r == nil {
		return "no run"
	}
	return fmt.Sprintf("%s [%s %s, sync %d, %s, edition %d, started at %d, %s]", r.name, r.hook.Phase, r.hook.Name, r.sync, r.version, r.edition, r.at,
		[]string{"no result", "succeeded", "failed"}[r.result])
}

// latest returns a hook's last run so far, or nil.
func (f *findings) latest(release types.UID, hook core.HookReference) *run {
	for _, run := range slices.Backward(f.byRelease[release]) {
		if run.hook == hook {
			return run
		}
	}
	return nil
}

// passed is true of a run that lets what comes after it go ahead.
func (f *findings) passed(r *run, at moment) bool {
	if r == nil || !r.ended {
		return false
	}
	askedAt, skipped := f.skipped[r.uid]
	return r.result == succeeded || skipped && askedAt < at || !f.lives[r.release].hook(r.hook).gate
}

func (f *findings) seeWorkload(c change) {
	r := f.runs[c.uid]
	if r == nil && c.inert {
		f.inert.Insert(c.uid)
		return
	}
	if r == nil {
		r = f.start(c)
	}
	r.begun, r.ended, r.result = r.begun || c.begun, c.gone || c.outcome != unfinished, c.outcome
}

func (f *findings) seePodOfJob(c change) {
	r := f.runs[c.job]
	if r == nil {
		f.fault(duplicateRun, c.release, "Pod %s came of a Job that was never let start", c.name)
		return
	}
	if c.begun && !r.pods.Has(c.uid) {
		if r.begun = true; r.pods.Insert(c.uid).Len() > 1 {
			f.fault(duplicateRun, c.release, "%s ran a second Pod", r)
		}
	}
}

func (f *findings) start(c change) *run {
	life := f.lives[c.release]
	if life.hook(c.hook).inChart {
		// It cannot say which sync it is for, and it follows the first hook, which can.
		if first := f.latest(c.release, life.hooks[0].HookReference); first != nil {
			c.sync = first.sync
		}
	}
	r := &run{change: c, pods: sets.New[types.UID]()}
	f.checkRepeat(r, f.latest(c.release, c.hook))
	f.checkOrder(r, life)
	f.inert.Delete(c.uid)
	f.runs[c.uid], f.byRelease[c.release] = r, append(f.byRelease[c.release], r)
	return r
}

// checkRepeat allows a hook another run in one sync only for a reason that the user gave, or if the last never began.
func (f *findings) checkRepeat(r, last *run) {
	if last == nil {
		return
	}
	if !last.ended {
		f.fault(overlap, r.release, "%s started during %s", r, last)
	}
	mended := last.result != succeeded && r.edition > last.edition
	withdrawn := last.ended && !last.begun
	if r.sync <= last.sync && !f.retried.Has(last.uid) && !mended && !withdrawn {
		f.fault(duplicateRun, r.release, "%s repeats %s", r, last)
	}
}

func (f *findings) checkOrder(r *run, life *life) {
	for _, hook := range life.hooks {
		if hook.Phase != r.hook.Phase || hook.weight >= life.hook(r.hook).weight || !hook.isIn(r.sync) {
			continue
		}
		// A lighter hook that has had its turn may be running again, after an edit or a retry.
		if !slices.ContainsFunc(f.byRelease[r.release], func(lighter *run) bool {
			return lighter.hook == hook.HookReference && lighter.sync == r.sync && f.passed(lighter, r.at)
		}) {
			f.fault(outOfOrder, r.release, "%s started before the lighter %s had passed", r, hook.Name)
		}
	}
	current := 0
	for _, version := range f.objects[r.release] {
		if version == r.version {
			current++
		}
	}
	if r.hook.Phase == core.PhasePostSync && current != objectsPerRelease {
		f.fault(outOfOrder, r.release, "%s started with the objects at %v", r, f.objects[r.release])
	}
	if r.hook.Phase == core.PhasePostDelete && len(f.objects[r.release]) > 0 {
		f.fault(outOfOrder, r.release, "%s started before the objects had gone", r)
	}
}

func (h *hookPlan) isIn(sync int64) bool {
	return (!h.added || sync > h.addedIn) && (!h.removed || sync < h.removedIn)
}

// seeObject holds each new version of an object against the preSync gates, and each deletion against the preDelete gates.
func (f *findings) seeObject(c change) {
	if f.objects[c.release] == nil {
		f.objects[c.release] = map[types.UID]string{}
	}
	objects, phase := f.objects[c.release], core.PhasePreSync
	switch {
	case c.gone:
		delete(objects, c.uid)
		phase = core.PhasePreDelete
	case objects[c.uid] == c.version:
		return
	default:
		objects[c.uid] = c.version
		f.applies++
	}
	life := f.lives[c.release]
	first := f.latest(c.release, life.hooks[0].HookReference)
	for _, hook := range life.hooks {
		if !hook.gate || hook.Phase != phase {
			continue
		}
		gate := f.latest(c.release, hook.HookReference)
		if !f.passed(gate, c.at) || !c.gone && (gate.version != c.version || first != nil && gate.sync != first.sync) {
			f.fault(pastGate, c.release, "an object of %s was written at %d (deleted: %t), and %s had %s", c.version, c.at, c.gone, hook.Name, gate)
		}
	}
}

// hasRun is true if a hook's containers ran to their end in a sync, or were skipped on the way.
func (f *findings) hasRun(id syncID, hook core.HookReference) bool {
	return slices.ContainsFunc(f.byRelease[id.release], func(r *run) bool {
		_, skipped := f.skipped[r.uid]
		return r.hook == hook && r.sync == id.number && (r.begun && r.result != unfinished || skipped)
	})
}

func (f *findings) checkComplete(id syncID) {
	life := f.lives[id.release]
	for _, hook := range life.hooks {
		// A hook that was added late has had time to catch up only in the final sync.
		due := hook.isIn(id.number) || !hook.removed && id.number == life.finalSync
		if due && (hook.Phase == core.PhasePreSync || hook.Phase == core.PhasePostSync) && !f.hasRun(id, hook.HookReference) {
			f.fault(missingRun, id.release, "sync %d completed without %s", id.number, hook.Name)
		}
	}
}

func (f *findings) checkLife(life *life) {
	var lastSync int64
	for _, r := range f.byRelease[life.uid] {
		lastSync = max(lastSync, r.sync)
	}
	if lastSync > life.syncsAskedFor {
		f.fault(duplicateRun, life.uid, "hooks ran for sync %d, and only %d were asked for", lastSync, life.syncsAskedFor)
	}
	if !life.gone {
		return
	}
	for _, hook := range life.hooks {
		if (hook.Phase == core.PhasePreDelete || hook.Phase == core.PhasePostDelete) && !f.hasRun(syncID{life.uid, lastSync}, hook.HookReference) {
			f.fault(missingRun, life.uid, "the deletion completed without %s", hook.Name)
		}
	}
	if len(f.objects[life.uid]) > 0 {
		f.fault(stuckRelease, life.uid, "it has gone, and left its objects")
	}
}

func (f *findings) failedGates(phase core.HookPhase) (count int) {
	for _, r := range f.runs {
		if r.result == failed && r.begun && r.hook.Phase == phase && f.lives[r.release].hook(r.hook).gate {
			count++
		}
	}
	return count
}

func (f *findings) report() string {
	var failures, withdrawn, cutShort int
	for _, r := range f.runs {
		_, skipped := f.skipped[r.uid]
		switch {
		case r.result == failed && r.begun:
			failures++
		case r.result != unfinished || skipped:
		case r.begun:
			cutShort++
		default:
			withdrawn++
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "in all: %d syncs completed, %d objects applied, %d runs (%d failed, %d withdrawn before they began, %d as they began), %d inert workloads discarded\n",
		f.completed.Len(), f.applies, len(f.runs), failures, withdrawn, cutShort, f.inert.Len())
	fmt.Fprintf(&text, "gates that failed: %d in preSync, %d in preDelete\n", f.failedGates(core.PhasePreSync), f.failedGates(core.PhasePreDelete))
	for _, kind := range faultKinds {
		fmt.Fprintf(&text, "%d %s\n", len(f.faults[kind]), kind)
	}
	return text.String()
}
