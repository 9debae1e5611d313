//go:build !linux

package process

import "syscall"

// childAttributes leaves a child in the process group of its parent, because only Linux can kill a child when its parent dies.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
