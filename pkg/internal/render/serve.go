package render

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// memoryCheckInterval is short enough that a render cannot get far past its limit.
const memoryCheckInterval = 10 * time.Millisecond

// job is what a Pool sends to a child, and result what comes back.
type job struct {
	Request Request
	Limits  Limits
}

type result struct {
	Objects [][]byte
	Failed  bool
	Error   string
	// Exhausted says that the render is still running, past the memory limit, and the child must go.
	Exhausted bool
}

// Serve is the main loop of a Pool's child. The process must exit once it
// returns, because a render may be left running. It returns as soon as in is
// closed, which is how a child follows its parent's death.
func Serve(in io.Reader, out io.Writer) error {
	jobs, ended := make(chan job, 1), make(chan error, 1)
	go func() { ended <- receiveJobs(in, jobs) }()

	encoder := gob.NewEncoder(out)
	var (
		limits Limits
		done   = make(chan result, 1)
		ticker = time.NewTicker(memoryCheckInterval)
	)
	// The ticker runs only during a render, so that an idle child sleeps.
	ticker.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case next := <-jobs:
			limits = next.Limits
			// The collector works harder near the limit, so that garbage alone does not reach it.
			debug.SetMemoryLimit(limits.Memory / 4 * 3)
			ticker.Reset(memoryCheckInterval)
			go func() { done <- next.run() }()
		case finished := <-done:
			ticker.Stop()
			if err := encoder.Encode(finished); err != nil {
				return fmt.Errorf("sending a render: %w", err)
			}
		case <-ticker.C:
			if memoryInUse() > limits.Memory {
				return errors.Join(limits.memoryError(), encoder.Encode(result{Exhausted: true}))
			}
		}
	}
}

func receiveJobs(in io.Reader, jobs chan<- job) error {
	decoder := gob.NewDecoder(in)
	for {
		var next job
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("receiving a request: %w", err)
		}
		jobs <- next
	}
}

func (j job) run() result {
	objects, err := renderJSON(j.Request, j.Limits)
	if err != nil {
		// A chart can fail with a message of any length, or with none.
		const maxLength = 2048
		return result{Error: fmt.Sprintf("%.*s", maxLength, err.Error()), Failed: true}
	}
	return result{Objects: objects}
}

// memoryInUse is what the Go runtime holds of the system's memory, stacks included.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
