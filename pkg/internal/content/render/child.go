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

// errCrashed means that a child process exited on its own without sending a result.
var errCrashed = errors.New("the renderer stopped unexpectedly")

// child is a child process that runs engine.Serve. It runs one job at a time.
type child struct {
	cmd    *exec.Cmd
	in     *gob.Encoder
	out    *gob.Decoder
	stderr crashWatcher
	// idleTimer stops the child when it has been idle for too long.
	idleTimer *time.Timer
}

// responder returns the response to a request from a child. It may call sendChunk to send the content of a file first.
type responder func(req engine.Request, sendChunk func(engine.Response) error) (engine.Response, error)

func startChild(command []string) (*child, error) {
	if len(command) == 0 {
		return nil, errors.New("no command was given")
	}
	c := &child{cmd: exec.Command(command[0], command[1:]...)}
	// A nil Env would inherit the parent's environment. Without PATH, Kustomize cannot find a git program to run.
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

// run runs a job in the child. If it returns an error, the child has been stopped. A job that failed in an ordinary way is not an
// error here, but a Result with Failed set.
func (c *child) run(ctx context.Context, j *engine.Job, respond responder) (engine.Result, error) {
	// Killing the child also unblocks any read or write on its pipes.
	cancelKill := context.AfterFunc(ctx, c.kill)
	r, err := c.exchange(j, respond)
	killed := !cancelKill()
	if err == nil && !killed && !r.MemoryExceeded {
		return r, nil
	}

	c.stop()
	switch {
	case r.MemoryExceeded || c.stderr.outOfMemory:
		return engine.Result{}, j.Limits.MemoryError()
	case killed:
		return engine.Result{}, context.Cause(ctx)
	case errors.Is(err, errCrashed):
		return engine.Result{}, fmt.Errorf("%w (%s)", errCrashed, c.cmd.ProcessState)
	}
	return engine.Result{}, err
}

// exchange sends the job to the child, and responds to the child's requests until the child sends a result.
func (c *child) exchange(j *engine.Job, respond responder) (engine.Result, error) {
	var writeFailed bool
	sendChunk := func(chunk engine.Response) error {
		err := c.in.Encode(engine.ToChild{Response: chunk})
		writeFailed = writeFailed || err != nil
		return err
	}
	for sent := (engine.ToChild{Job: j}); ; {
		var received engine.ToParent
		if c.in.Encode(sent) != nil {
			return c.readFinalResult()
		}
		if c.out.Decode(&received) != nil {
			return engine.Result{}, errCrashed
		}
		if received.Request == nil {
			return received.Result, nil
		}
		resp, err := respond(*received.Request, sendChunk)
		if writeFailed {
			return c.readFinalResult()
		}
		if err != nil {
			return engine.Result{}, err
		}
		sent = engine.ToChild{Response: resp}
	}
}

// readFinalResult is called when a write to the child has failed. It distinguishes a child that exited because it reached its
// memory limit, and sent a result first, from a child that crashed.
func (c *child) readFinalResult() (engine.Result, error) {
	var received engine.ToParent
	if c.out.Decode(&received) == nil && received.Result.MemoryExceeded {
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
	// The exit status is available in ProcessState.
	_ = c.cmd.Wait()
}

// crashWatcher discards a child's standard error, because Helm's warnings there can quote values. It records only whether the Go
// runtime ran out of heap or stack, which a single function call can cause between two memory checks.
type crashWatcher struct {
	outOfMemory bool
}

func (w *crashWatcher) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("runtime: out of memory")) || bytes.Contains(p, []byte("runtime: goroutine stack exceeds")) {
		w.outOfMemory = true
	}
	return len(p), nil
}
