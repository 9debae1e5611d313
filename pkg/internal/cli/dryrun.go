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
	var answer *core.DryRunStatus
	err := c.follow(ctx, release, timeout, func(release *core.Release) standing {
		answer = release.Status.DryRun
		return judgeDryRun(release, request)
	})
	if err != nil {
		return err
	}
	rows := [][]string{{"KIND", "OBJECT", "CHANGE"}}
	for _, change := range answer.Changes {
		rows = append(rows, []string{change.Kind, path.Join(change.Namespace, change.Name), string(change.Change)})
	}
	if len(rows) > 1 {
		if err := terminal.WriteTable(c.Out, rows); err != nil {
			return err
		}
	}
	if unlisted := int(answer.Changed) - len(answer.Changes); unlisted > 0 {
		c.say("and %d more", unlisted)
	}
	c.say("release/%s: a sync of %s would change %s (dry run)", release.Name, text.DescribeRevision(answer.Revision), terminal.Count(int(answer.Changed), "object"))
	return nil
}

func judgeDryRun(release *core.Release, request core.Request) standing {
	switch answer := release.Status.DryRun; {
	case answer == nil || answer.Request < request.ID:
		if err := protocol.CheckSyncRequest(release); err != nil {
			return failed("the dry run cannot go on: %w", err)
		}
		return waitingFor("the answer to the dry run")
	case answer.Request > request.ID:
		return failed("the answer to a later dry run has taken the place of this one's")
	case answer.Failure != "":
		return failed("the dry run failed: %s", answer.Failure)
	}
	return standing{}
}
