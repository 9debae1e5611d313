// Command convoy-hook-executor is described in docs/architecture.md.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/hookexecutor"
)

func main() {
	os.Exit(cli.Run(hookexecutor.NewCommand()))
}
