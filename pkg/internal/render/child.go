package render

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os/exec"
	"time"
)

// errCrashed means that a child ended by itself, without a result.
var errCrashed = errors.New("the renderer stopped unexpectedly")

// child is a process that runs Serve. It has one user at a time.
type child struct {
	cmd     *exec.Cmd
	jobs    *gob.Encoder
	results *gob.Decoder
	stderr  crashWatcher
	// retire ends the child when it has been idle for long.
	retire *time.Timer
}

func startChild(command []string) (*child, error) {
	if len(command) == 0 {
		return nil, errors.New("no command was given")
	}
	c := &child{cmd: exec.Command(command[0], command[1:]...)}
	// Nil would mean the parent's environment.
	c.cmd.Env = []string{}
	c.cmd.Stderr = &c.stderr
	stdin, err := c.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.jobs, c.results = gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return c, c.cmd.Start()
}

// run has the child do a job. After an error the child is gone; a render that merely failed is a result.
func (c *child) run(ctx context.Context, j job) (result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, j.Limits.Time, j.Limits.timeError())
	defer cancel()
	// Killing the child also ends any read or write on its pipes.
	spare := context.AfterFunc(ctx, c.kill)

	var r result
	err := c.jobs.Encode(j)
	if err == nil {
		err = c.results.Decode(&r)
	}
	killed := !spare()
	if err == nil && !killed && !r.Exhausted {
		return r, nil
	}

	c.stop()
	switch {
	case r.Exhausted || c.stderr.outOfMemory:
		return result{}, j.Limits.memoryError()
	case killed:
		return result{}, context.Cause(ctx)
	}
	return result{}, fmt.Errorf("%w (%s)", errCrashed, c.cmd.ProcessState)
}

func (c *child) kill() {
	// This fails only if the process has already ended.
	_ = c.cmd.Process.Kill()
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
