package process

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newSupervisor(t *testing.T) (*Supervisor, <-chan Exit) {
	t.Helper()
	exits := make(chan Exit, 100)
	s := &Supervisor{LogDir: t.TempDir(), PIDDir: t.TempDir(), OnExit: func(exit Exit) { exits <- exit }}
	t.Cleanup(s.Stop)
	return s, exits
}

// awaitPID waits until a PID file contains a process ID other than previous, and returns that ID.
func awaitPID(t *testing.T, path string, previous int) (pid int) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		pid, err = strconv.Atoi(strings.TrimSpace(string(content)))
		require.NoError(t, err)
		assert.NotEqual(t, previous, pid)
	}, time.Minute, time.Millisecond)
	return pid
}

func TestKilledProgramIsRestartedUntilStop(t *testing.T) {
	s, exits := newSupervisor(t)
	require.NoError(t, s.Start(Program{Name: "sleeper", Path: "sleep", Args: []string{"600"}}))
	pidFile := filepath.Join(s.PIDDir, "sleeper")

	pid := awaitPID(t, pidFile, 0)
	for range 20 {
		require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		assert.True(t, (<-exits).Killed)
		pid = awaitPID(t, pidFile, pid)
	}
	s.Stop()

	assert.Empty(t, exits)
	assert.NoFileExists(t, pidFile)
	assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestFailureIncludesTheLog(t *testing.T) {
	s, exits := newSupervisor(t)
	require.NoError(t, s.Start(Program{Name: "quitter", Path: "sh", Args: []string{"-c", "echo no such flag; exit 3"}}))

	exit := <-exits

	assert.False(t, exit.Killed)
	assert.ErrorContains(t, exit.Failure(), "quitter exited (exit status 3); the last lines of its log are:\n  no such flag")
}

func TestAMissingProgramFailsToStart(t *testing.T) {
	s, _ := newSupervisor(t)

	assert.ErrorIs(t, s.Start(Program{Name: "missing", Path: filepath.Join(t.TempDir(), "missing")}), os.ErrNotExist)
}

func TestOnlyRepeatedFailuresCauseBackoff(t *testing.T) {
	var backoff restartBackoff

	assert.Zero(t, backoff.next(false, 0))
	assert.Equal(t, minBackoff, backoff.next(false, 0))
	assert.Equal(t, 2*minBackoff, backoff.next(false, 0))
	for range 20 {
		backoff.next(false, 0)
	}
	assert.Equal(t, maxBackoff, backoff.next(false, 0))
	assert.Zero(t, backoff.next(true, 0), "a killed program is restarted without delay")

	backoff.nextDelay = maxBackoff
	assert.Zero(t, backoff.next(false, backoffResetAfter), "running for a long time resets the backoff")
}
