package process

import "syscall"

// childAttributes keeps Ctrl-C from reaching a child before its turn, and has the child die with its parent.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
