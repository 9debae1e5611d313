// Package version tells which build of convoy is running.
package version

import "runtime/debug"

// version is set by the linker.
var version string

// Get returns the version that make stamped, or else the one that go install recorded.
func Get() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
