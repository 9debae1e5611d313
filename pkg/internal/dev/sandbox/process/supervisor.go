// Package process keeps child processes running.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// stopGracePeriod is how long a program has to exit after SIGTERM, before it gets SIGKILL.
	stopGracePeriod = 5 * time.Second
	// backoffResetAfter is how long a program must run before its restart backoff is reset.
	backoffResetAfter = 10 * time.Second
	minBackoff        = 100 * time.Millisecond
	maxBackoff        = 10 * time.Second
)

// Program is a command to keep running.
type Program struct {
	// Name is used in the names of the log file and the PID file.
	Name string
	Path string
	Args []string
	// Env is added to the environment of the current process.
	Env []string
}

// Supervisor starts programs, and restarts them when they exit. Start and Stop must not be called concurrently.
type Supervisor struct {
	// WorkDir is the programs' working directory.
	WorkDir string
	// LogDir is the directory in which the output of each program is written to NAME.log.
	LogDir string
	// PIDDir is optional. It is the directory in which the process ID of each running program is written to the file NAME.
	PIDDir string
	// OnExit is called for each exit that Stop did not cause.
	OnExit func(Exit)

	children []*child
}

type child struct {
	Program
	stop chan struct{}
	done chan struct{}
}

// Start runs a program until Stop is called. It returns an error only if the first start of the program fails.
func (s *Supervisor) Start(program Program) error {
	c := &child{Program: program, stop: make(chan struct{}), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends the parent-death signal when the thread that started the child exits. This goroutine locks its
		// thread, so that the thread lives as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.done)

		cmd, err := s.spawn(program)
		started <- err
		if err == nil {
			s.supervise(c, cmd)
		}
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("starting %s: %w", program.Name, err)
	}
	s.children = append(s.children, c)
	return nil
}

// Stop stops the programs one at a time, in the reverse order of their start, so that no program outlives its dependencies.
func (s *Supervisor) Stop() {
	for _, c := range slices.Backward(s.children) {
		close(c.stop)
		<-c.done
	}
	s.children = nil
}

func (s *Supervisor) supervise(c *child, cmd *exec.Cmd) {
	defer s.removePID(c.Name)

	var backoff restartBackoff
	var err error
	for {
		began := time.Now()
		if err == nil {
			var stopped bool
			if stopped, err = wait(cmd, c.stop); stopped {
				return
			}
		}
		exit := newExit(c.Name, s.logPath(c.Name), err)
		s.OnExit(exit)

		if delay := backoff.next(exit.Killed, time.Since(began)); delay > 0 {
			s.removePID(c.Name)
			select {
			case <-c.stop:
				return
			case <-time.After(delay):
			}
		}
		cmd, err = s.spawn(c.Program)
	}
}

func (s *Supervisor) spawn(program Program) (*exec.Cmd, error) {
	log, err := OpenLog(s.logPath(program.Name))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program.Path, program.Args...)
	cmd.Dir, cmd.Env = s.WorkDir, append(os.Environ(), program.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if s.PIDDir == "" {
		return cmd, nil
	}
	if err := WriteFile(filepath.Join(s.PIDDir, program.Name), strconv.Itoa(cmd.Process.Pid)+"\n"); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return cmd, nil
}

// wait returns when the process has exited, either by itself or because stop was closed.
func wait(cmd *exec.Cmd, stop <-chan struct{}) (stopped bool, err error) {
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		return false, err
	case <-stop:
	}

	// Sending the signal fails only if the process has already exited.
	_ = cmd.Process.Signal(syscall.SIGTERM)
	kill := time.AfterFunc(stopGracePeriod, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	return true, <-exited
}

func (s *Supervisor) logPath(name string) string {
	return filepath.Join(s.LogDir, name+".log")
}

func (s *Supervisor) removePID(name string) {
	if s.PIDDir != "" {
		_ = os.Remove(filepath.Join(s.PIDDir, name))
	}
}

// restartBackoff computes the delay before a program is restarted. There is no delay after the first failure, after a signal
// killed the program, or after the program ran for backoffResetAfter.
type restartBackoff struct {
	nextDelay time.Duration
}

func (b *restartBackoff) next(killed bool, ran time.Duration) time.Duration {
	if killed || ran >= backoffResetAfter {
		b.nextDelay = 0
		return 0
	}
	delay := b.nextDelay
	b.nextDelay = min(max(2*delay, minBackoff), maxBackoff)
	return delay
}
