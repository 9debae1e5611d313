package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Signal sends a signal to one of the sandbox's programs. If the program exits, the sandbox restarts it. After SIGSTOP, it
// waits until the program has stopped.
func (s *Sandbox) Signal(program string, signal syscall.Signal) error {
	pid, err := s.PID(program)
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, signal); err != nil || signal != syscall.SIGSTOP {
		return err
	}
	return AwaitStopped(pid)
}

// AwaitStopped waits until SIGSTOP has taken effect. The threads of a process can still answer a request for a moment after the
// signal was sent.
func AwaitStopped(pid int) error {
	return wait.PollUntilContextTimeout(context.Background(), time.Millisecond, WaitTimeout, true, func(context.Context) (bool, error) {
		return !hasActiveThread(pid), nil
	})
}

// hasActiveThread reports whether a thread of the process is running or sleeping. It is always false on systems without /proc.
func hasActiveThread(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		status, _ := os.ReadFile(path)
		return activeState.Match(status)
	})
}

var activeState = regexp.MustCompile(`(?m)^State:\s+[RSD]`)
