package process

import "syscall"

// childAttributes puts a child in its own process group, so that Ctrl-C does not reach the child and Stop controls the shutdown
// order. It also makes the kernel kill the child when the parent dies.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
