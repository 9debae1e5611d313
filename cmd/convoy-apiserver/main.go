// Command convoy-apiserver serves and stores convoy's kinds, as an aggregated API server.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/apiserver"
)

func main() {
	os.Exit(cli.Run(apiserver.NewCommand()))
}
