package cli

import (
	"bytes"
	"encoding/json"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/convoy-release/convoy/pkg/internal/cli/argocd"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ImportOptions configures the import of Argo CD Applications.
type ImportOptions struct {
	// Namespace is the namespace of the printed objects. If it is empty, kubectl apply chooses the namespace.
	Namespace string
	// Strict makes the import fail, without printing objects, if any field or object cannot be imported.
	Strict bool
}

// ImportArgoCD converts the Applications in the files and prints the resulting objects to standard output. It prints either all
// objects or none. Notices, warnings and the migration steps are printed to standard error.
func ImportArgoCD(streams genericiooptions.IOStreams, files []argocd.File, options ImportOptions) error {
	result, err := argocd.Import(files, options.Namespace)
	if err != nil {
		return err
	}
	printImportMessages(streams, result)
	if options.Strict && len(result.Notices) > 0 {
		return fmt.Errorf("%s cannot be imported and --strict is set; see the \"Not imported\" messages above",
			text.Count(len(result.Notices), "item"))
	}
	return printImport(streams, result, "Argo CD")
}

func printErrLines(streams genericiooptions.IOStreams, prefix string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(streams.ErrOut, prefix+terminal.Printable(line))
	}
}

func printImportMessages(streams genericiooptions.IOStreams, result *argocd.Result) {
	printErrLines(streams, "Not imported: ", result.Notices...)
	printErrLines(streams, "Warning: ", result.Warnings...)
}

// printImport prints the objects of an import, and the steps to migrate from a tool.
func printImport(streams genericiooptions.IOStreams, result *argocd.Result, tool string) error {
	var manifests bytes.Buffer
	for _, obj := range result.Objects {
		manifests.WriteString("---\n")
		if err := writeManifest(&manifests, obj); err != nil {
			return err
		}
	}
	if _, err := manifests.WriteTo(streams.Out); err != nil {
		return err
	}
	printErrLines(streams, "", "", "To migrate from "+tool+", follow these steps in order:")
	for i, step := range result.Steps {
		printErrLines(streams, fmt.Sprintf("%d. ", i+1), step.Text)
		printErrLines(streams, "     ", step.Commands...)
	}
	return nil
}

// writeManifest writes an object as YAML without its status, which would be printed even for a new object.
func writeManifest(out *bytes.Buffer, obj any) error {
	data, err := json.Marshal(obj)
	if err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	delete(fields, "status")
	return terminal.WriteObject(out, fields, terminal.FormatYAML)
}
