package syncer

import (
	"context"
	"fmt"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// noteHealthy makes the current sync, whose objects are healthy, the one to return to, if it has come to a good end.
func (s *state) noteHealthy() {
	sync := s.release.Status.LastAttempted
	if sync.Stage == core.StageDone && !protocol.IsPartial(sync.Overrides) {
		s.release.Status.LastHealthy = &core.SyncSummary{Number: sync.Number, RenderRef: sync.RenderRef, Revision: sync.Revision}
	}
}

// rollbackCause says why the failurePolicy is to roll the current sync back, if it is. A render that has been healthy
// is never rolled back, and so neither is a rollback.
func (s *state) rollbackCause() string {
	status, policy := &s.release.Status, s.release.Spec.FailurePolicy.Rollback
	sync := status.LastAttempted
	if policy == "" || policy == core.RollbackNever || s.release.Pin != nil || protocol.Paused(s.release) || !s.seesCluster() ||
		status.LastHealthy == nil || status.LastHealthy.RenderRef == sync.RenderRef || sync.RollbackCause != "" {
		return ""
	}
	switch failure := sync.Failure; {
	case failure != nil && (failure.Stage == core.StagePostSync || failure.Stage == core.StageApply && policy == core.RollbackOnWaveFailure):
		return fmt.Sprintf("sync %d failed: %s", sync.Number, failure.Message)
	case sync.Applied > 0 && s.isPastDeadline():
		return fmt.Sprintf("sync %d was not healthy in time: %s", sync.Number, describeProblems(status.Objects.Problems))
	}
	return ""
}

// seesCluster is false while a problem may be only that the target gives no answer.
func (s *state) seesCluster() bool {
	for _, seen := range s.live {
		if seen.err != nil {
			return false
		}
	}
	return s.unavailable == ""
}

// hooksHaveEnded is true once nothing runs, and the syncFailed hooks, if it has come to them, have had their turn.
func (s *state) hooksHaveEnded() bool {
	return s.stillRunning() == "" &&
		(!protocol.IsOpen(s.release, core.PhaseSyncFailed) || protocol.Gate(s.release, core.PhaseSyncFailed) != core.ResultRunning)
}

// beginRollback makes the stored content the current sync, and holds back the render that has failed.
func (s *state) beginRollback(content *revision.Content, cause string) {
	render := s.release.Status.Render
	if render.Number == content.Number {
		// The revision of a render that was waiting for a request has just been replaced.
		render.ObservedGeneration, render.Inputs, render.Origin = 0, "", ""
	}
	render.Number, render.RolledBack = content.Number, render.RenderRef == protocol.CurrentSync(s.release).RenderRef
	s.begin(content)
	s.release.Status.LastAttempted.RollbackCause = text.Clip(cause)
}

func (p *pass) rollBack(ctx context.Context, cause string) error {
	// The failure gets its Event, and its place in the history.
	if err := p.store(ctx); err != nil {
		return err
	}
	healthy, err := p.readOrBlank(ctx, p.release.Status.LastHealthy.Number)
	if err != nil {
		return err
	}
	if healthy.Number == 0 {
		p.release.Status.LastHealthy = nil
		return nil
	}
	next, err := p.storeNext(ctx, *again(healthy), true, nil)
	if err == nil {
		p.beginRollback(next, cause)
	}
	return err
}
