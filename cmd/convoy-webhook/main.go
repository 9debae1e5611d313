// Command convoy-webhook receives the HTTP calls and GitHub events that fire Triggers.
package main

import (
	"os"

	"k8s.io/component-base/cli"

	"github.com/convoy-release/convoy/pkg/cmd/webhook"
)

func main() {
	os.Exit(cli.Run(webhook.NewCommand()))
}
