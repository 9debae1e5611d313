package renderer

import (
	"context"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

// A job waits for a turn before it starts, and keeps the turn until its sync has to wait for something outside convoy. So convoy
// finishes the syncs that it has begun before more syncs compete with them. Without turns, a commit for many Releases would make
// them all progress together, and all finish at the end.
//
// A job that another Release is waiting for needs no turn. That Release waits only for a limited time, and would then prune an
// object that has moved.
//
// maxTurn keeps a slow source, chart or cluster from holding up the other Releases. The job and its sync go on without the turn.
const maxTurn = 500 * time.Millisecond

// newTurns allows one job more than there are render processes, and as many again for quiet namespaces and urgent work.
func newTurns(pool *render.Pool) *fair.Semaphore {
	return fair.NewSemaphore(pool.Size()+1, pool.Size()+1)
}

// start runs the job in the background, and calls finished when the job has a result.
func (j *job) start(ctx context.Context, finished func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	inTurn, endTurn := context.WithCancel(context.Background())
	inQueue, skipQueue := context.WithCancel(ctx)
	j.cancel, j.endTurn, j.skipQueue = cancel, endTurn, skipQueue
	if j.IsAwaited {
		skipQueue()
	}
	j.Release, j.started, j.done = j.Release.DeepCopy(), make(chan struct{}), make(chan struct{})
	go func() {
		defer cancel()
		defer context.AfterFunc(j.lifetime, cancel)()
		if release, err := j.turns.Acquire(inQueue); err == nil {
			context.AfterFunc(inTurn, release)
		} else if ctx.Err() != nil {
			// Only a job that nobody waits for is cancelled.
			return
		}
		time.AfterFunc(maxTurn, endTurn)
		close(j.started)

		if j.result = j.run(ctx); ctx.Err() != nil {
			endTurn()
		}
		close(j.done)
		finished()
	}()
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
