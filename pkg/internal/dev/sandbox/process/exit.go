package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Exit describes the unexpected exit of a program.
type Exit struct {
	Name string
	// Reason is an exit status, a signal, or why the program could not be started again.
	Reason string
	// Killed is true if the program was terminated by a signal.
	Killed bool
	// Log is the path of the program's log file.
	Log string
}

func newExit(name, log string, err error) Exit {
	if err == nil {
		return Exit{Name: name, Reason: "exit status 0", Log: log}
	}
	var exitErr *exec.ExitError
	return Exit{Name: name, Reason: err.Error(), Killed: errors.As(err, &exitErr) && !exitErr.Exited(), Log: log}
}

// String returns the name of the program and the reason for the exit, in one line.
func (e Exit) String() string {
	return fmt.Sprintf("%s exited (%s)", e.Name, e.Reason)
}

// Failure returns an error that describes the exit. The error includes the last lines of the log, which usually show the cause.
func (e Exit) Failure() error {
	const maxBytes, maxLines = 4096, 8

	log, err := os.Open(e.Log)
	if err != nil {
		return errors.New(e.String())
	}
	defer log.Close()
	// If the log is shorter than maxBytes, the seek fails and the log is read from its start.
	_, _ = log.Seek(-maxBytes, io.SeekEnd)
	tail, _ := io.ReadAll(log)
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	return fmt.Errorf("%s; the last lines of its log are:\n  %s", e, strings.Join(lines, "\n  "))
}
