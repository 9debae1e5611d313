// Command convoy-sandbox runs a whole cluster, with convoy in it, on one machine.
package main

import (
	"fmt"
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/sandbox"
)

func main() {
	if err := cli.RunNoErrOutput(sandbox.NewCommand()); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
