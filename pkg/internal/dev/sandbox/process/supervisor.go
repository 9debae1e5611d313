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
	// stopGrace is how long a program has between SIGTERM and SIGKILL.
	stopGrace = 5 * time.Second
	// steadyAfter is how long a program must run for its earlier failures to be forgotten.
	steadyAfter = 10 * time.Second
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 10 * time.Second
)

// Program is a command to keep running.
type Program struct {
	// Name names the log and the pid file.
	Name string
	Path string
	Args []string
}

// Supervisor starts programs, and starts them again when they die. Start and Stop are for one goroutine.
type Supervisor struct {
	// WorkDir is the programs' working directory.
	WorkDir string
	// LogDir holds each program's output, as NAME.log.
	LogDir string
	// PIDDir, if set, holds a file NAME with the process ID of each program that is running.
	PIDDir string
	// OnExit is told of each exit that Stop did not cause.
	OnExit func(Exit)

	children []*child
}

type child struct {
	Program
	stop chan struct{}
	done chan struct{}
}

// Start runs a program until Stop. It fails only if the program cannot be started the first time.
func (s *Supervisor) Start(program Program) error {
	c := &child{Program: program, stop: make(chan struct{}), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel signals a child when the thread that started it ends, so that thread has to stay ours.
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

// Stop ends the programs one by one, the last started first, so that none loses what it depends on.
func (s *Supervisor) Stop() {
	for _, c := range slices.Backward(s.children) {
		close(c.stop)
		<-c.done
	}
	s.children = nil
}

func (s *Supervisor) supervise(c *child, cmd *exec.Cmd) {
	defer s.removePID(c.Name)

	var pace pacer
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

		if delay := pace.next(exit.Killed, time.Since(began)); delay > 0 {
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
	cmd.Dir = s.WorkDir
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

// wait returns when the process has ended, either by itself or because stop was closed.
func wait(cmd *exec.Cmd, stop <-chan struct{}) (stopped bool, err error) {
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		return false, err
	case <-stop:
	}

	// Signalling fails only if the process is gone already.
	_ = cmd.Process.Signal(syscall.SIGTERM)
	kill := time.AfterFunc(stopGrace, func() { _ = cmd.Process.Kill() })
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

// pacer decides how long a program rests before it is started again.
type pacer struct {
	backoff time.Duration
}

func (p *pacer) next(killed bool, ran time.Duration) time.Duration {
	if killed || ran >= steadyAfter {
		p.backoff = 0
		return 0
	}
	delay := p.backoff
	p.backoff = min(max(2*delay, minBackoff), maxBackoff)
	return delay
}
