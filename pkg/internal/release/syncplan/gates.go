package syncplan

import (
	"cmp"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// passGates returns the next step of the stage Gates. If the stage is complete, it enters the next stage instead.
func (p *planner) passGates() Step {
	sync := p.status.LastAttempted
	if protocol.GatesResult(p.Release) != core.ResultPassed {
		return p.waitForSyncHooks(core.PhasePreSync)
	}
	// This is the last point at which a window stops the sync. A later stop could come between a migration and its rollout.
	if sync.RollbackCause == "" {
		if sync.HeldBy = cmp.Or(p.checkPoliciesKnown(), p.checkWindowsFor(sync.RenderRef, sync.Overrides)); sync.HeldBy != nil {
			sync.Failure = nil
			return p.waitFor(sync.HeldBy.Reason, sync.HeldBy.Message)
		}
	}
	switch {
	case p.needsNamespace():
		return Step{Verb: CreateNamespace}
	case protocol.HasGates(p.Release):
		// An approval can take days, and the first dry run could not check the objects in a namespace that did not exist yet.
		return p.send(DryRun, ObjectsToDryRun(p.Content, p.overrides()))
	}
	p.enterStage(core.StagePrepare)
	return done
}

// defersNamespace reports whether the target namespace must not be created or changed yet, because the gates come first.
func (p *planner) defersNamespace() bool {
	stage := p.status.LastAttempted.Stage
	return stage == core.StageGates || stage == core.StageDryRun && protocol.HasGates(p.Release)
}

// withoutNamespaceFailures leaves out the failures of a first dry run that the deferred namespace may fix.
func (p *planner) withoutNamespaceFailures(failures []Failure) []Failure {
	if p.status.LastAttempted.Stage != core.StageDryRun || !p.defersNamespace() || !p.needsNamespace() {
		return failures
	}
	return filter(failures, func(failure Failure) bool {
		return !failure.IsMissingTargetNamespace(p.Release) && !podSecurityDenied.MatchString(failure.Message)
	})
}
