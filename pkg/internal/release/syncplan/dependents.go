package syncplan

import (
	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/deletion"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxListedDependents keeps the status small. Any other dependents are listed once these have been deleted or approved.
const maxListedDependents = 100

// waitsForDependents reports whether the deletion has to wait for Releases that depend on this one, and lists them in the status.
func (p *planner) waitsForDependents() bool {
	approval := deletion.ApprovalOf(p.Release)
	dependents := filter(p.Dependents, func(dependent core.Dependent) bool { return !approval.Covers(dependent.UID) })
	if len(dependents) == 0 {
		return false
	}
	p.status.Dependents = dependents[:min(len(dependents), maxListedDependents)]
	names := make([]string, len(dependents))
	for i, dependent := range dependents {
		names[i] = dependent.Namespace + "/" + dependent.Name
	}
	p.waitFor(core.ReasonWaitingForDependents, withAdvice("waiting for the Releases that depend on this one to be deleted: "+text.List(names),
		"to go on without them, run: "+protocol.Command(p.Release, "approve")))
	return true
}
