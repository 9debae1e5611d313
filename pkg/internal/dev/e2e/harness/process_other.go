//go:build !linux

package harness

import "os/exec"

// dieWithParent does nothing, as only Linux can.
func dieWithParent(*exec.Cmd) {}
