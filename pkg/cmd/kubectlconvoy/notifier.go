package kubectlconvoy

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func (p plugin) testNotifierCommand() *cobra.Command {
	var isGlobal bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "test NAME",
		Short: "Send a sample through a Notifier",
		Long: `Ask convoy to send a sample through a Notifier, and wait for the result. The
command exits with 1 if the receiver does not accept the sample.

The sample uses spec.template, but ignores spec.events and spec.if. For github,
gitlab and gitea, the sample is a status named convoy-test/NAMESPACE/RELEASE on
the last healthy commit of a selected Release.

You need permission to get and patch the Notifier.`,
		Example: `  # Send a sample through the Notifier slack
  kubectl convoy notifier test slack

  # Send a sample through the GlobalNotifier on-call
  kubectl convoy notifier test on-call --global`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("the name of one Notifier is required; usage: %s", cmd.UseLine())
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := p.connect(cmd)
			if err != nil {
				return err
			}
			name, hasGlobalPrefix := strings.CutPrefix(strings.TrimPrefix(args[0], "notifier/"), "globalnotifier/")
			return client.TestNotifier(cmd.Context(), name, isGlobal || hasGlobalPrefix, timeout)
		},
	}
	cmd.Flags().BoolVar(&isGlobal, "global", false, "If true, NAME is a GlobalNotifier.")
	cmd.Flags().DurationVar(&timeout, "timeout", time.Minute, "How long to wait for the result. Zero means no limit.")
	return cmd
}
