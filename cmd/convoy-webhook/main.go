// Command convoy-webhook is described in docs/triggers.md.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/webhook"
)

func main() {
	os.Exit(cli.Run(webhook.NewCommand()))
}
