// Command kubectl-convoy is the kubectl plugin for convoy's Releases and their hooks.
package main

import (
	"os"

	"github.com/convoy-release/convoy/pkg/cmd/kubectlconvoy"
)

func main() {
	if kubectlconvoy.NewCommand().Execute() != nil {
		os.Exit(1)
	}
}
