//go:build unix

package credential

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren makes a timeout also kill the processes that the command has started. A plugin is often a wrapper script.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
