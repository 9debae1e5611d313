package hook

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// handleRequests applies each pending retry, skip or decision to the entry of its run. The API server has validated the request,
// but it is validated again here because the state of the run may have changed since then.
func (p *planner) handleRequests() {
	for _, request := range protocol.PendingHookActions(p.Release) {
		if protocol.CheckHookRequest(p.Release, request) != nil {
			continue
		}
		if request.Action == core.ActionTest {
			// If several requests are pending, the first one starts the tests.
			if !p.testsAreRunning() {
				p.tests = &core.TestStatus{Request: request, State: core.HookRunning}
			}
			continue
		}
		run, found := p.entries[request.Run.HookReference]
		if protocol.IsDecision(request.Action) {
			run.Decisions = append(run.Decisions, request)
			continue
		}
		if !found || run.Sync != p.sync.Number {
			ref := request.Run.HookReference
			hook := p.defined[ref]
			if hook == nil && !p.isUnreadable(ref) {
				continue
			}
			if found && run.RecordFailure != "" {
				// The entry is about to be replaced, so this is the last chance to write the HookRun of the earlier run.
				p.record(run)
			}
			if hook != nil {
				run = p.newRun(hook)
			} else {
				// Only a skip can name a hook that has no run, and it does not need the hook's definition.
				run = p.newEntry(ref, core.HookFromChart)
			}
		}
		run.Request = &request
		if request.Action == core.ActionSkip {
			p.skip(run)
		}
	}
}

func (p *planner) skip(run protocol.Run) {
	message := text.WithDetail("at the request of "+run.Request.User, run.Request.Reason)
	if run.Failed() && run.Message != "" {
		message += " (" + run.Message + ")"
	}
	if run.Finished() {
		p.finish(run, core.HookSkipped, message)
		return
	}
	run.Stopping, run.Message = core.StopSkip, message
}
