//go:build !linux

package harness

import "os/exec"

// dieWithParent does nothing, because only Linux can send a signal to a process when its parent exits.
func dieWithParent(*exec.Cmd) {}
