package cli

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/overview"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// maxCauseLength keeps the narrow table readable. The other formats have the whole cause.
const maxCauseLength = 160

// OverviewOptions configures Overview.
type OverviewOptions struct {
	AllNamespaces bool
	Selector      string
	Format        terminal.Format
}

// Overview prints a line for each Release, beginning with those that need a person. It sends only one list request, in pages.
func (c *Client) Overview(ctx context.Context, options OverviewOptions) error {
	if _, err := labels.Parse(options.Selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	namespace, where := c.Namespace, fmt.Sprintf(" in namespace %q", c.Namespace)
	if options.AllNamespaces {
		namespace, where = metav1.NamespaceAll, ""
	}
	var entries []overview.Entry
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.Convoy.Releases(namespace).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: options.Selector}, func(obj runtime.Object) error {
		entries = append(entries, overview.EntryOf(obj.(*core.Release)))
		return nil
	})
	if apierrors.IsForbidden(err) && options.AllNamespaces {
		return fmt.Errorf("%w; to list one namespace, use --namespace instead of --all-namespaces", err)
	} else if err != nil {
		return err
	}

	all := overview.Of(entries)
	switch {
	case options.Format == terminal.FormatYAML || options.Format == terminal.FormatJSON:
		return terminal.WriteObject(c.Out, all, options.Format)
	case len(entries) == 0 && options.Selector != "":
		fmt.Fprintf(c.ErrOut, "No Releases match the selector%s.\n", where)
		return nil
	case len(entries) == 0:
		fmt.Fprintf(c.ErrOut, "No Releases found%s.\n", where)
		return nil
	}
	if err := terminal.WriteTable(c.Out, overviewRows(all.Releases, options)); err != nil {
		return err
	}
	c.printLine("%s: %s", text.Count(len(entries), "Release"), all.DescribeCounts())
	return nil
}

func overviewRows(entries []overview.Entry, options OverviewOptions) [][]string {
	isWide := options.Format == terminal.FormatWide
	rows := [][]string{{"NAMESPACE", "NAME", "STATE", "REASON", "SINCE", "CAUSE"}}
	if isWide {
		rows[0] = []string{"NAMESPACE", "NAME", "STATE", "REASON", "SINCE", "CLUSTER", "REVISION", "NEXT", "CAUSE"}
	}
	for _, entry := range entries {
		row, cause := []string{entry.Namespace, entry.Name, string(entry.State), entry.Reason, ""}, text.TruncateTo(entry.Cause, maxCauseLength)
		if entry.Since != nil {
			row[4] = metatable.ConvertToHumanReadableDateType(*entry.Since)
		}
		if isWide {
			row, cause = append(row, entry.Cluster, text.ShortRevision(entry.Revision), entry.Command), entry.Cause
		}
		row = append(row, cause)
		for i, cell := range row {
			row[i] = cmp.Or(cell, terminal.EmptyCell)
		}
		rows = append(rows, row)
	}
	if !options.AllNamespaces {
		for i, row := range rows {
			rows[i] = row[1:]
		}
	}
	return rows
}
