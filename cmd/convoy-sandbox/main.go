// Command convoy-sandbox runs a whole cluster, with convoy in it, on one machine.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/sandbox"
)

func main() {
	os.Exit(cli.Run(sandbox.NewCommand()))
}
