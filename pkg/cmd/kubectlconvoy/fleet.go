package kubectlconvoy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

func (p plugin) fleetStatusCommand() *cobra.Command {
	var options cli.FleetStatusOptions
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show the stages and the members of a Fleet",
		Long: `Show which candidate each stage and each member of a Fleet has, and what the
Fleet is waiting for.

With --watch, print each change as it happens. The exit status is 0 when the
Fleet becomes Ready, and 1 if it becomes Stalled, is deleted, or the timeout
expires. The command keeps waiting during a soak and for an approval.

With --revision or --stage, the command follows one candidate instead. The exit
status is 0 when that candidate has passed the stage, and 1 if it is halted,
rejected, rolled back or replaced first. Use --revision in a pipeline, because
the Fleet stays Ready until convoy has found the commit that you pushed.`,
		Example: `  # Show the status of the Fleet shop
  kubectl convoy fleet status shop

  # Wait up to an hour for the Fleet shop to become Ready
  kubectl convoy fleet status shop --watch --timeout=1h

  # Wait until a commit has passed the stage staging
  kubectl convoy fleet status shop --watch --revision="$COMMIT" --stage=staging`,
	}
	cmd.Flags().BoolVarP(&options.Wait.Enabled, "watch", "w", false, "If true, print each change until the Fleet is Ready, Stalled or deleted.")
	cmd.Flags().StringVar(&options.Stage, "stage", "", "With --watch, wait only until the candidate has passed this stage.")
	cmd.Flags().StringVar(&options.Revision, "revision", "", "With --watch, wait for the candidate that has this commit, version or digest.")
	addTimeoutFlag(cmd, &options.Wait.Timeout, 0)
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		if !options.Wait.Enabled && options.Stage+options.Revision != "" {
			return errors.New("--stage and --revision require --watch")
		}
		return client.FleetStatus(ctx, name, options)
	})
}

func (p plugin) fleetDiffCommand() *cobra.Command {
	var options cli.FleetDiffOptions
	cmd := &cobra.Command{
		Use:   "diff NAME",
		Short: "Show what a candidate would change in the members of a Fleet",
		Long: `Show what a candidate would change in each member of a Fleet: in its Release, and
in the objects in its cluster. The values of Secrets are masked.

By default, the command compares the newest candidate. If --stage names a stage
that is waiting for an approval, it compares the candidate that is waiting.

The exit status has the same meaning as for "kubectl convoy release diff": it is
0 if there are no differences, 1 if there are differences, and 2 if an error
occurred for any member.`,
		Example: `  # Show what an approval of the stage production would change
  kubectl convoy fleet diff shop --stage=production

  # List the objects that candidate 3 would change in one Cluster
  kubectl convoy fleet diff shop --member=eu-west --candidate=3 -o table`,
	}
	cmd.Flags().StringVar(&options.Stage, "stage", "", "Compare only the members of this stage.")
	// kubectl's --cluster selects an entry of the kubeconfig, so this flag needs another name.
	cmd.Flags().StringArrayVar(&options.Clusters, "member", nil, "Compare only the member for the Cluster with this name. Can be repeated.")
	cmd.Flags().Int64Var(&options.Candidate, "candidate", 0, "The number of the candidate to compare.")
	addOutputFlag(cmd, &options.Format, terminal.FormatDiff, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	addTimeoutFlag(cmd, &options.Timeout, defaultTimeout)
	var differs bool
	p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) (err error) {
		differs, err = client.DiffFleet(ctx, name, options)
		return err
	})
	return withDiffExitStatus(cmd, &differs)
}

func (p plugin) fleetApproveCommand() *cobra.Command {
	var options cli.FleetRequestOptions
	var members bool
	cmd := &cobra.Command{
		Use:   "approve NAME",
		Short: "Approve a candidate for a stage, or the removal of members",
		Long: `Print the candidate that a stage is waiting to have approved, and approve exactly
that candidate. You can omit --stage if only one stage is waiting. A newer
candidate can replace the one that you have reviewed, so name that one with
--candidate. The authors of a candidate's template cannot approve it.

With --members, list the members whose removal, or whose move to an earlier
stage, is waiting for an approval, and approve exactly those changes. More
Clusters can leave the Fleet after you have reviewed the list, so name that list
with --changes. --dry-run prints the value to use.`,
		Example: `  # Show what the Fleet shop is waiting for, without approving
  kubectl convoy fleet approve shop --dry-run

  # Approve candidate 4 for the stage production, and no other candidate
  kubectl convoy fleet approve shop --stage=production --candidate=4

  # List the members that would be deleted or moved, and approve only that list
  kubectl convoy fleet approve shop --members --dry-run
  kubectl convoy fleet approve shop --members --changes=4fq7za2kxe`,
	}
	addFleetDecisionFlags(cmd, &options)
	cmd.Flags().BoolVar(&members, "members", false, "If true, approve the removals and moves of members instead of a candidate.")
	cmd.Flags().StringVar(&options.MemberChanges, "changes", "", "With --members, the status.memberChanges that you have reviewed. If other changes are waiting, the command fails.")
	cmd.MarkFlagsMutuallyExclusive("members", "stage")
	cmd.MarkFlagsMutuallyExclusive("members", "candidate")
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		if members {
			return client.ApproveFleetMembers(ctx, name, options)
		}
		if options.MemberChanges != "" {
			return errors.New("--changes requires --members")
		}
		return client.DecideForFleet(ctx, name, core.FleetActionApprove, options)
	})
}

func (p plugin) fleetRejectCommand() *cobra.Command {
	var options cli.FleetRequestOptions
	cmd := &cobra.Command{
		Use:   "reject NAME",
		Short: "Keep a candidate that is waiting for approval out of a stage",
		Long: `Reject the candidate that a stage is waiting to have approved. The stage keeps
what it has, and asks again for the next candidate. To undo a rejection, use the
promote command. You can omit --stage if only one stage is waiting.`,
		Example: `  # Reject candidate 4, and record the reason
  kubectl convoy fleet reject shop --candidate=4 --reason="the migration locks the orders table"`,
	}
	addFleetDecisionFlags(cmd, &options)
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.DecideForFleet(ctx, name, core.FleetActionReject, options)
	})
}

func (p plugin) fleetPromoteCommand() *cobra.Command {
	var options cli.FleetRequestOptions
	cmd := &cobra.Command{
		Use:   "promote NAME [--stage STAGE] --reason REASON",
		Short: "Skip the soak or the failed members of a stage",
		Long: `Let a candidate go on although a stage is holding it back. Depending on the state
of the stage, the command ends the soak, skips the members that have failed or
are blocked, or passes a stage that has no members. If the candidate was
rejected or rolled back, the command offers it to the stage again.

--stage names the stage that holds the candidate back, and not the stage that
comes next. You can omit it if the Fleet has only one stage. A promotion never
skips an approval.`,
		Example: `  # End the soak of the stage staging
  kubectl convoy fleet promote shop --stage=staging --reason="urgent fix for the checkout"

  # Show which members a promotion would skip
  kubectl convoy fleet promote shop --stage=production --reason="eu-west is offline" --dry-run`,
	}
	addFleetDecisionFlags(cmd, &options)
	utilruntime.Must(cmd.MarkFlagRequired("reason"))
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		if strings.TrimSpace(options.Reason) == "" {
			return errors.New("--reason must not be empty")
		}
		return client.PromoteInFleet(ctx, name, options)
	})
}

func (p plugin) fleetRollbackCommand() *cobra.Command {
	var options cli.FleetRequestOptions
	cmd := &cobra.Command{
		Use:   "rollback NAME [--stage STAGE]",
		Short: "Return a stage of a Fleet to an earlier candidate",
		Long: `Return one stage of a Fleet to an earlier candidate that has passed it. The other
stages keep what they have. The stage stays there until a new candidate reaches
it, or until you use the promote command.

Without --to, each run of the command goes back one more candidate. Name the bad
candidate with --candidate, so that the command fails if someone else has already
rolled it back. You can omit --stage if the Fleet has only one stage.`,
		Example: `  # Return the stage production from candidate 4 to the previous one, and wait for its members
  kubectl convoy fleet rollback shop --stage=production --candidate=4 --reason="checkout errors" --wait

  # Return it to candidate 2
  kubectl convoy fleet rollback shop --stage=production --to=2`,
	}
	addFleetRequestFlags(cmd, &options)
	cmd.Flags().Int64Var(&options.To, "to", 0, "The number of the candidate to return to. The history command lists them.")
	addWaitFlags(cmd, &options.Wait, "If true, wait until every member of the stage is Ready on that candidate.")
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.RollBackFleet(ctx, name, options)
	})
}

func (p plugin) fleetHistoryCommand() *cobra.Command {
	var format terminal.Format
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List the candidates of a Fleet",
		Long: `List the stored candidates of a Fleet, and what happened to them in each stage.
A second table shows who has approved, rejected, promoted or rolled back, and why.`,
		Example: `  # List the candidates of the Fleet shop
  kubectl convoy fleet history shop

  # Print all details, including the revision of each source
  kubectl convoy fleet history shop -o yaml`,
	}
	addOutputFlag(cmd, &format, terminal.FormatTable, terminal.FormatYAML, terminal.FormatJSON)
	return p.withFleetArg(cmd, func(ctx context.Context, client *cli.Client, name string) error {
		return client.FleetHistory(ctx, name, format)
	})
}

func addFleetRequestFlags(cmd *cobra.Command, options *cli.FleetRequestOptions) {
	cmd.Flags().StringVar(&options.Stage, "stage", "", "The name of the stage.")
	cmd.Flags().Int64Var(&options.Candidate, "candidate", 0, "The number of the candidate that you mean. If the stage has moved on to another, the command fails.")
	cmd.Flags().StringVar(&options.Reason, "reason", "", "The reason for the request. It is recorded in the Fleet's history, together with your user name.")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "If true, only print what the command would do, and warn if you may not do it.")
}

func addFleetDecisionFlags(cmd *cobra.Command, options *cli.FleetRequestOptions) {
	addFleetRequestFlags(cmd, options)
	addTimeoutFlag(cmd, &options.Wait.Timeout, defaultTimeout)
}

// withFleetArg sets up the argument check, shell completion and RunE of a command whose only argument is the name of a Fleet.
// Call it after the flags have been added.
func (p plugin) withFleetArg(cmd *cobra.Command, run func(ctx context.Context, client *cli.Client, name string) error) *cobra.Command {
	// The commands print a Fleet as fleet/NAME, and "kubectl get -o name" adds the group, so they accept those forms too.
	nameIn := func(args []string) string {
		return strings.TrimPrefix(strings.TrimPrefix(args[0], "fleet/"), "fleet."+core.GroupName+"/")
	}
	cmd.Args = nameArgs("Fleet", 1)
	cmd.ValidArgsFunction = completionFrom(func(ctx context.Context, cmd *cobra.Command, args []string) []string {
		if client, err := p.connect(cmd); err == nil && len(args) == 0 {
			return client.FleetNames(ctx)
		}
		return nil
	})
	for _, flag := range []string{"stage", "member", "candidate", "to"} {
		if cmd.Flags().Lookup(flag) == nil {
			continue
		}
		utilruntime.Must(cmd.RegisterFlagCompletionFunc(flag, completionFrom(func(ctx context.Context, cmd *cobra.Command, args []string) []string {
			client, err := p.connect(cmd)
			if err != nil || len(args) == 0 {
				return nil
			}
			words := client.FleetWords(ctx, nameIn(args))
			return map[string][]string{"stage": words.Stages, "member": words.Clusters, "candidate": words.Candidates, "to": words.Candidates}[flag]
		})))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkFleetFlags(cmd); err != nil {
			return err
		}
		client, err := p.connect(cmd)
		if err != nil {
			return err
		}
		return run(cmd.Context(), client, nameIn(args))
	}
	return cmd
}

// checkFleetFlags rejects the values that would silently select the default stage, candidate or changes.
func checkFleetFlags(cmd *cobra.Command) error {
	for _, name := range []string{"stage", "revision", "changes"} {
		if cmd.Flags().Changed(name) {
			if err := checkNotEmpty(cmd, name); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{"candidate", "to"} {
		if number, err := cmd.Flags().GetInt64(name); err == nil && cmd.Flags().Changed(name) && number < 1 {
			return fmt.Errorf("--%s must be the number of a candidate, which is at least 1", name)
		}
	}
	return nil
}
