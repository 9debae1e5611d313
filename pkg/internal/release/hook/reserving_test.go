package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestTheStatusIsNotWrittenWhileASyncReservesItsObjects(t *testing.T) {
	reservationEnds := func(e *fakeEnvironment) { e.release.Status.LastAttempted.Reserving = false }
	for name, test := range map[string]struct {
		then steps
		// wantWait is zero if the executor must have written its verdict.
		wantWait time.Duration
	}{
		"the sync is reserving":       {wantWait: maxWaitForReservation},
		"the limit has almost passed": {then: steps{elapse(maxWaitForReservation - time.Second)}, wantWait: time.Second},
		"the sync has reserved":       {then: steps{reservationEnds}},
		"the limit has passed":        {then: steps{elapse(maxWaitForReservation)}},
		"the Release is deleted":      {then: steps{releaseIsDeleted}},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnvironment(t)
			sync := env.release.Status.LastAttempted
			sync.Stage, sync.Reserving, sync.StartedAt, env.release.Status.HookPhase = core.StageDryRun, true, &metav1.Time{Time: env.now}, nil
			together(test.then...)(env)
			before := env.release.Status.DeepCopy()

			env.reconcile()

			if test.wantWait == 0 {
				assert.NotNil(t, protocol.Verdict(env.release))
				return
			}
			assert.Equal(t, *before, env.release.Status)
			assert.Equal(t, env.now.Add(test.wantWait), env.requeueAt)
		})
	}
}
