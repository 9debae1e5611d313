// Command convoy-controller-manager renders Releases and syncs them to their clusters.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/controllermanager"
)

func main() {
	os.Exit(cli.Run(controllermanager.NewCommand()))
}
