package renderer

import (
	"context"
	"time"
)

// A job waits for a turn before it starts, and keeps the turn until the syncer takes its result. So the syncer finishes the syncs
// that it has begun before the renders for more syncs compete with them. Without turns, a commit for many Releases would make
// them all progress together, and all finish at the end.
const (
	// turns is the number of jobs that may have a turn. As many again may have one for a quiet namespace or for urgent work.
	turns = 4
	// maxTurn keeps a slow source, chart or cluster from holding up the other Releases. The job goes on without its turn.
	maxTurn = time.Second
)

// start runs the job in the background, and calls finished when the job has a result.
func (j *job) start(ctx context.Context, finished func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	inTurn, endTurn := context.WithCancel(ctx)
	j.cancel, j.endTurn = cancel, endTurn
	j.Release, j.started, j.done = j.Release.DeepCopy(), make(chan struct{}), make(chan struct{})
	go func() {
		release, err := j.turns.Acquire(ctx)
		if err != nil {
			// Only a job that nobody waits for is cancelled.
			return
		}
		context.AfterFunc(inTurn, release)
		time.AfterFunc(maxTurn, endTurn)
		close(j.started)

		// The downloaded files stay on disk until this context ends.
		running, stop := context.WithCancel(ctx)
		defer stop()
		j.result = j.run(running)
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
