package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Format is a value of --output.
type Format string

// The formats.
const (
	FormatTable Format = "table"
	FormatYAML  Format = "yaml"
	FormatJSON  Format = "json"
	// FormatManifests is a YAML document for each object.
	FormatManifests Format = "manifests"
	// FormatDiff is a unified diff.
	FormatDiff Format = "diff"
)

// Escaping returns a writer for errors, which quote what others wrote. It lets line breaks and tabs through.
func Escaping(out io.Writer) io.Writer {
	return escapingWriter{out}
}

type escapingWriter struct{ out io.Writer }

func (w escapingWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(w.out, escape(string(data), "\n\t", spellAsGo)); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (c *Client) say(format string, args ...any) {
	fmt.Fprintln(c.Out, printable(fmt.Sprintf(format, args...)))
}

func (c *Client) warn(format string, args ...any) {
	fmt.Fprintln(c.ErrOut, "Warning:", printable(fmt.Sprintf(format, args...)))
}

// writeTable aligns the rows as kubectl get does.
func writeTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// writeObject prints a value so that it reads back the same, and yet cannot drive a terminal.
func writeObject(out io.Writer, value any, format Format) error {
	data, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	if format == FormatJSON {
		data = []byte(escape(string(data), "\n", spellAsJSON) + "\n")
	} else if data, err = printableYAML(data); err != nil {
		return err
	}
	_, err = out.Write(data)
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
