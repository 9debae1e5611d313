//go:build !linux

package process

import "syscall"

// childAttributes leaves a child in its parent's process group: only Linux can tie it to the parent's life.
func childAttributes() *syscall.SysProcAttr {
	return nil
}
