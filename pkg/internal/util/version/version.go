// Package version reports which version of convoy is running.
package version

import "runtime/debug"

// version is set by the linker.
var version string

// Get returns the version that the build set with a linker flag. If no version was set, Get returns the module version that the
// go command recorded.
func Get() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
