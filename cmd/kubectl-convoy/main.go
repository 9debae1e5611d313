// Command kubectl-convoy is the kubectl plugin for convoy's Releases and their hooks.
package main

import (
	"errors"
	"os"

	"k8s.io/utils/exec"

	"github.com/convoy-release/convoy/pkg/cmd/kubectlconvoy"
)

func main() {
	err := kubectlconvoy.NewCommand().Execute()
	if coded, ok := errors.AsType[exec.CodeExitError](err); ok {
		os.Exit(coded.Code)
	}
	if err != nil {
		os.Exit(1)
	}
}
