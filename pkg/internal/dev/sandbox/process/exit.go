package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Exit is the end of a program that was meant to keep running.
type Exit struct {
	Name string
	// Reason is an exit status, a signal, or why the program could not be started again.
	Reason string
	// Killed is whether a signal ended the program.
	Killed bool
	// Log is the path of the program's output.
	Log string
}

func newExit(name, log string, err error) Exit {
	if err == nil {
		return Exit{Name: name, Reason: "exit status 0", Log: log}
	}
	var exitErr *exec.ExitError
	return Exit{Name: name, Reason: err.Error(), Killed: errors.As(err, &exitErr) && !exitErr.Exited(), Log: log}
}

// String says in one line what ended, and how.
func (e Exit) String() string {
	return fmt.Sprintf("%s ended (%s)", e.Name, e.Reason)
}

// Failure describes the exit with the last lines of the log, where a program gives its reason.
func (e Exit) Failure() error {
	const maxBytes, maxLines = 4096, 8

	log, err := os.Open(e.Log)
	if err != nil {
		return errors.New(e.String())
	}
	defer log.Close()
	// A shorter log refuses the seek, and is read from its start.
	_, _ = log.Seek(-maxBytes, io.SeekEnd)
	tail, _ := io.ReadAll(log)
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	return fmt.Errorf("%s; its log ends:\n  %s", e, strings.Join(lines, "\n  "))
}
