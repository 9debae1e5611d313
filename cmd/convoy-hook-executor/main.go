// Command convoy-hook-executor runs the hooks of Releases, and keeps their records.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/hookexecutor"
)

func main() {
	os.Exit(cli.Run(hookexecutor.NewCommand()))
}
