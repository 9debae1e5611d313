//go:build !unix

package credential

import "os/exec"

// cancelWithChildren does nothing here. Only the kubectl plugin is built for these systems, and it runs no credential plugins.
func cancelWithChildren(*exec.Cmd) {}
