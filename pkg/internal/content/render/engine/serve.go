// Package engine is what runs in a render's child process: Helm, Kustomize, Jsonnet, plain manifests, plugins and the
// mutations. It reads files only by asking its parent, the pool in package render, with the messages of protocol.go.
package engine

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// memoryCheckInterval is short enough that a render cannot get far past its limit.
const memoryCheckInterval = 10 * time.Millisecond

// Serve is the main loop of a Pool's child. The process must exit once it
// returns, because a render may be left running. It returns as soon as in is
// closed, which is how a child follows its parent's death.
func Serve(in io.Reader, out io.Writer) error {
	http.DefaultTransport = offline{}

	received, ended := make(chan ToChild, 1), make(chan error, 1)
	go func() { ended <- receive(in, received) }()

	var (
		encoder  = gob.NewEncoder(out)
		current  Job
		outgoing = make(chan ToParent)
		answers  = make(chan Answer, 1)
		ticker   = time.NewTicker(memoryCheckInterval)
	)
	ask := func(q Question) Answer {
		outgoing <- ToParent{Question: &q}
		var chunks [][]byte
		a := <-answers
		for ; a.IsChunk; a = <-answers {
			chunks = append(chunks, a.Data)
		}
		if len(chunks) > 0 {
			a.Data = bytes.Join(chunks, nil)
		}
		return a
	}
	// The ticker runs only during a job, so that an idle child sleeps.
	ticker.Stop()
	for {
		select {
		case err := <-ended:
			current.abandon()
			return err
		case message := <-received:
			if message.Job == nil {
				answers <- message.Answer
				continue
			}
			current = *message.Job
			// The collector works harder near the limit, so that garbage alone does not reach it.
			debug.SetMemoryLimit(current.Limits.Memory / 4 * 3)
			ticker.Reset(memoryCheckInterval)
			go func() { outgoing <- ToParent{Result: message.Job.run(ask)} }()
		case message := <-outgoing:
			if message.Question == nil {
				ticker.Stop()
				current = Job{}
			}
			if err := encoder.Encode(message); err != nil {
				return fmt.Errorf("writing to the parent: %w", err)
			}
		case <-ticker.C:
			if memoryInUse() > current.Limits.Memory {
				return errors.Join(current.Limits.MemoryError(), encoder.Encode(ToParent{Result: Result{Exhausted: true}}))
			}
		}
	}
}

func receive(in io.Reader, received chan<- ToChild) error {
	decoder := gob.NewDecoder(in)
	for {
		var next ToChild
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading from the parent: %w", err)
		}
		received <- next
	}
}

func (j *Job) run(ask asker) Result {
	w := &worker{ask: ask, out: &collector{limits: j.Limits}, scratch: j.Scratch}
	var (
		r   Result
		err error
	)
	switch {
	case j.Plan != nil:
		r, err = w.plan(j.Plan)
	case j.Search != nil:
		r.Mentioned = w.search(j.Search)
	case j.Compile != nil:
		r, err = j.Compile.inputs()
	case j.Prepare != nil:
		r, err = w.prepare(j.Prepare)
	default:
		err = w.render(j.Render)
		r.Objects = w.out.objects
	}
	if err != nil {
		r = Result{Error: err.Error(), Failed: true}
		// A chart can fail with a message of any length, or with none. The errors of mutations stay whole,
		// because the parent redacts them and would not recognise a secret that has been cut in two.
		if j.Compile == nil && j.Prepare == nil {
			const maxLength = 2048
			r.Error = fmt.Sprintf("%.*s", maxLength, r.Error)
		}
	}
	r.Spent = w.workspace != nil
	return r
}

// abandon does what a parent that has died would have done about a job's plugin. That kills this process too.
func (j *Job) abandon() {
	if j.Scratch != "" {
		RemoveScratch(j.Scratch)
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	}
}

var errOffline = errors.New("a render cannot reach the network")

// offline takes the place of the transport that Kustomize fetches URLs with, for which it has no switch.
type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOffline }

// memoryInUse is what the Go runtime holds of the system's memory, stacks included.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
