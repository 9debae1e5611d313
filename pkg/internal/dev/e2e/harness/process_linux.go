package harness

import (
	"os/exec"
	"syscall"
)

// dieWithParent makes the sandbox stop when the test process exits, for example after a panic or a timeout.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
