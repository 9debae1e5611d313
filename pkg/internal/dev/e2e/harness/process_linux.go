package harness

import (
	"os/exec"
	"syscall"
)

// dieWithParent stops a sandbox whose test has panicked or timed out.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
}
