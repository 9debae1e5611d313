package render

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// errCrashed means that a child ended by itself, without a result.
var errCrashed = errors.New("the renderer stopped unexpectedly")

// child is a process that runs Serve. It has one user at a time.
type child struct {
	cmd    *exec.Cmd
	in     *gob.Encoder
	out    *gob.Decoder
	stderr crashWatcher
	// retire ends the child when it has been idle for long.
	retire *time.Timer
}

// responder answers a question of a child. It may send chunks of data ahead of the answer.
type responder func(q engine.Question, sendChunk func(engine.Answer) error) (engine.Answer, error)

func startChild(command []string) (*child, error) {
	if len(command) == 0 {
		return nil, errors.New("no command was given")
	}
	c := &child{cmd: exec.Command(command[0], command[1:]...)}
	// Nil would mean the parent's environment. With no PATH, Kustomize finds no git to run.
	c.cmd.Env = []string{}
	c.cmd.Stderr = &c.stderr
	// Plugins run in the child's process group, and are killed with it.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := c.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.in, c.out = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return c, c.cmd.Start()
}

// run has the child do a job. After an error the child is gone; a job that merely failed is a result.
func (c *child) run(ctx context.Context, j *engine.Job, respond responder) (engine.Result, error) {
	// Killing the child also ends any read or write on its pipes.
	spare := context.AfterFunc(ctx, c.kill)
	r, err := c.converse(j, respond)
	killed := !spare()
	if err == nil && !killed && !r.Exhausted {
		return r, nil
	}

	c.stop()
	switch {
	case r.Exhausted || c.stderr.outOfMemory:
		return engine.Result{}, j.Limits.MemoryError()
	case killed:
		return engine.Result{}, context.Cause(ctx)
	case errors.Is(err, errCrashed):
		return engine.Result{}, fmt.Errorf("%w (%s)", errCrashed, c.cmd.ProcessState)
	}
	return engine.Result{}, err
}

func (c *child) converse(j *engine.Job, respond responder) (engine.Result, error) {
	var isBroken bool
	sendChunk := func(chunk engine.Answer) error {
		err := c.in.Encode(engine.ToChild{Answer: chunk})
		isBroken = isBroken || err != nil
		return err
	}
	for sent := (engine.ToChild{Job: j}); ; {
		var received engine.ToParent
		if c.in.Encode(sent) != nil {
			return c.lastWords()
		}
		if c.out.Decode(&received) != nil {
			return engine.Result{}, errCrashed
		}
		if received.Question == nil {
			return received.Result, nil
		}
		a, err := respond(*received.Question, sendChunk)
		if isBroken {
			return c.lastWords()
		}
		if err != nil {
			return engine.Result{}, err
		}
		sent = engine.ToChild{Answer: a}
	}
}

// lastWords tells a child that ended at its memory limit, while the parent was writing to it, from one that crashed.
func (c *child) lastWords() (engine.Result, error) {
	var received engine.ToParent
	if c.out.Decode(&received) == nil && received.Result.Exhausted {
		return received.Result, nil
	}
	return engine.Result{}, errCrashed
}

func (c *child) kill() {
	// This fails only if the processes have already ended.
	_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
}

func (c *child) stop() {
	c.kill()
	// How it ended is in ProcessState.
	_ = c.cmd.Wait()
}

// crashWatcher discards a child's standard error, where Helm's warnings quote
// values. It notes only whether the runtime ran out of heap or stack, which a
// single call can bring about between two checks of the memory.
type crashWatcher struct {
	outOfMemory bool
}

func (w *crashWatcher) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("runtime: out of memory")) || bytes.Contains(p, []byte("runtime: goroutine stack exceeds")) {
		w.outOfMemory = true
	}
	return len(p), nil
}
