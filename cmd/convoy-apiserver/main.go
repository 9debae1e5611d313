// Command convoy-apiserver is described in docs/architecture.md.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/apiserver"
)

func main() {
	os.Exit(cli.Run(apiserver.NewCommand()))
}
