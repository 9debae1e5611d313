// Command convoy-sandbox runs a local Kubernetes cluster with convoy, for development and tests.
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
