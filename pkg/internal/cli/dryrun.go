package cli

import (
	"context"
	"path"
	"time"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

func (c *Client) awaitDryRun(ctx context.Context, release *core.Release, request core.Request, timeout time.Duration) error {
	var result *core.DryRunStatus
	err := c.waitForRelease(ctx, release, timeout, func(release *core.Release) waitState {
		result = release.Status.DryRun
		return checkDryRun(release, request)
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"KIND", "OBJECT", "CHANGE"}}
	for _, change := range result.Changes {
		rows = append(rows, []string{change.Kind, path.Join(change.Namespace, change.Name), string(change.Change)})
	}
	if len(rows) > 1 {
		if err := terminal.WriteTable(c.Out, rows); err != nil {
			return err
		}
	}
	if unlisted := int(result.Changed) - len(result.Changes); unlisted > 0 {
		c.printLine("and %d more", unlisted)
	}
	c.printLine("release/%s: a sync of %s would change %s (dry run)",
		release.Name, text.DescribeRevision(result.Revision), text.Count(int(result.Changed), "object"))
	return nil
}

func checkDryRun(release *core.Release, request core.Request) waitState {
	switch result := release.Status.DryRun; {
	case result == nil || result.Request < request.ID:
		if err := protocol.CheckSyncRequest(release); err != nil {
			return failed("the dry run cannot continue: %w", err)
		}
		return waitingFor("the result of the dry run")
	case result.Request > request.ID:
		return failed("the result of this dry run was overwritten by a later dry run; run the command again")
	case result.Failure != "":
		return failed("the dry run failed: %s", result.Failure)
	}
	return waitState{}
}
