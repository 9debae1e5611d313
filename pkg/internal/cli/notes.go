package cli

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Notes prints the rendered NOTES.txt of a Release's charts.
func (c *Client) Notes(ctx context.Context, name string) error {
	release, err := c.getRelease(ctx, name)
	if err != nil {
		return err
	}
	notes, err := c.readNotes(ctx, release)
	switch {
	case err != nil:
		return err
	case notes == "":
		fmt.Fprintln(c.ErrOut, "No notes found.")
		return nil
	}
	_, err = fmt.Fprintln(terminal.NewEscapingWriter(c.Out), notes)
	return err
}

// readNotes returns the notes of the deployed sync, or of the first render if nothing has been deployed. Notes may contain
// passwords. They are stored only in ReleaseRevisions, so reading them needs the same permission as reading the rendered Secrets.
func (c *Client) readNotes(ctx context.Context, release *core.Release) (string, error) {
	number := protocol.DeployedSync(release).Number
	if number == 0 {
		number = plannedSync(release).Number
	}
	if number == 0 {
		return "", fmt.Errorf("release/%s has not been rendered yet; to see why, run: %s", release.Name, protocol.Command(release, "status"))
	}
	content, err := c.ReadRevision(ctx, release, number)
	if err != nil {
		return "", fmt.Errorf("cannot read the notes of release/%s, which are stored with its rendered Secrets: %w", release.Name, err)
	}
	return text.Normalize(strings.Join(content.Notes, "\n\n")), nil
}

// ReadRevision reads the stored render of a sync.
func (c *Client) ReadRevision(ctx context.Context, release *core.Release, number int64) (*revision.Content, error) {
	return revision.Read(release, number, func(name string) (*core.ReleaseRevision, error) {
		return c.Convoy.ReleaseRevisions(c.Namespace).Get(ctx, name, metav1.GetOptions{})
	})
}
