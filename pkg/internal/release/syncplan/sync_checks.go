package syncplan

import (
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// A syncCheck can hold back a sync whose render is stored.
type syncCheck struct {
	// name becomes the reason of the Applied and Ready conditions while the check holds the sync back.
	name string
	// check returns "" to let the sync begin. Otherwise it returns a message that says why the sync waits, and what to do.
	check func(Input) string
}

// syncChecks are the checks that the next sync has to pass, in order. The first one that holds the sync back is stored in
// status.render.heldBy, where protocol.NextSyncDue reads it.
//
// Add every new reason to hold a sync back to this list, and not to beginNextSync. Once the status says that the next sync is
// due, the syncer stops the current sync and the executor withdraws that sync's hooks, whether or not the next sync begins.
var syncChecks = []syncCheck{
	{core.ReasonSuspended, checkNotSuspended},
	{core.ReasonWaitingForSync, checkAutomaticOrRequested},
}

func firstHold(input Input) *core.SyncHold {
	for _, check := range syncChecks {
		if message := check.check(input); message != "" {
			return &core.SyncHold{Reason: check.name, Message: text.Truncate(message)}
		}
	}
	return nil
}

func checkNotSuspended(input Input) string {
	if !input.Release.Spec.Suspend {
		return ""
	}
	return "the Release is suspended; " + resumeAdvice(input.Release)
}

func resumeAdvice(release *core.Release) string {
	return fmt.Sprintf(`to resume it, run: kubectl patch release %s -n %s --type merge -p '{"spec":{"suspend":false}}'`, release.Name, release.Namespace)
}

func checkAutomaticOrRequested(input Input) string {
	release, render := input.Release, input.Release.Status.Render
	if release.Spec.SyncPolicy.Automatic || render.RequestedBy != "" {
		return ""
	}
	return fmt.Sprintf("%s is rendered, but spec.syncPolicy.automatic is false; to sync it, run: %s",
		text.DescribeRevision(render.Revision), protocol.Command(release, "sync"))
}
