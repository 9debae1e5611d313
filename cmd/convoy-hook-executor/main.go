// Command convoy-hook-executor runs the hooks of Releases, and records each run in a HookRun.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/hookexecutor"
)

func main() {
	os.Exit(cli.Run(hookexecutor.NewCommand()))
}
