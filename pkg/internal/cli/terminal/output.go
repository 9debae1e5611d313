// Package terminal prints tables, objects and messages. It escapes control characters, so that untrusted text, such as names and
// messages from the cluster, cannot control the terminal.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Format is a value of --output.
type Format string

// These are the supported output formats.
const (
	FormatTable Format = "table"
	FormatYAML  Format = "yaml"
	FormatJSON  Format = "json"
	// FormatWide is a table with more columns.
	FormatWide Format = "wide"
	// FormatManifests is a YAML document for each object.
	FormatManifests Format = "manifests"
	// FormatDiff is a unified diff.
	FormatDiff Format = "diff"
	// FormatMarkdown is a diff as a comment for a pull request.
	FormatMarkdown Format = "markdown"
)

// EmptyCell is printed in a table for a value that is not set.
const EmptyCell = "-"

// NewEscapingWriter returns a writer that escapes unsafe characters, except for line breaks and tabs. It is used for errors and
// diffs, which can contain untrusted text.
func NewEscapingWriter(out io.Writer) io.Writer {
	return escapingWriter{out}
}

type escapingWriter struct{ out io.Writer }

func (w escapingWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.out, escape(string(data), "\n\t", escapeAsGo)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// WriteTable aligns the rows as kubectl get does.
func WriteTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// WriteObject prints a value as JSON or YAML. Unsafe characters are escaped in a way that keeps the value the same when the
// output is parsed.
func WriteObject(out io.Writer, value any, format Format) error {
	data, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	if format == FormatJSON {
		data = []byte(escape(string(data), "\n", escapeAsJSON) + "\n")
	} else if data, err = printableYAML(data); err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}
