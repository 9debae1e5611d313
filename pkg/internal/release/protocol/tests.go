package protocol

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// TestedSync returns the number of the sync that the tests were requested for.
func TestedSync(tests *core.TestStatus) int64 {
	return ptr.Deref(tests.Request.Run, core.RunReference{}).Sync
}

// TestsAreRunning reports whether the executor has accepted a request to test the current sync, and the tests have no result yet.
func TestsAreRunning(release *core.Release) bool {
	tests := release.Status.Tests
	return tests != nil && tests.State == core.HookRunning && TestedSync(tests) == CurrentSync(release).Number
}

// InvolvesTests reports whether the current sync has been tested, or a test has been requested.
func InvolvesTests(release *core.Release) bool {
	return release.Status.Tests != nil ||
		slices.ContainsFunc(PendingHookActions(release), func(request core.Request) bool { return request.Action == core.ActionTest })
}

// TestRuns returns the runs that belong to the latest request to test the current sync.
func TestRuns(release *core.Release) []Run {
	return slices.DeleteFunc(CurrentRuns(release), func(run Run) bool { return !run.BelongsTo(release.Status.Tests) })
}

// BelongsTo reports whether the run was started by the request in tests. A later request may have skipped the run.
func (r Run) BelongsTo(tests *core.TestStatus) bool {
	return r.Phase == core.PhaseTest && tests != nil && r.Request != nil && r.Request.ID >= tests.Request.ID
}

// checkTest returns an error if the tests of the current sync cannot start.
func checkTest(release *core.Release) error {
	if err := CheckSyncRequest(release); err != nil {
		return err
	}
	switch {
	case len(release.Status.Policies) > 0:
		// The tests are not part of the renderRef, so no gate or approver has seen them. They would also ignore the windows.
		return errors.New("a ReleasePolicy selects the Release, so no workload may start outside a sync; run the test as a postSync hook instead")
	case !Reached(release, core.StageDone) || Superseded(release):
		return errors.New("the Release can be tested only when its sync has finished; to see what it is waiting for, run: " + Command(release, "status"))
	case TestsAreRunning(release):
		return fmt.Errorf("the tests that %s requested are still running", release.Status.Tests.Request.User)
	}
	return nil
}
