package cli

import (
	"bytes"
	"encoding/json"
	"fmt"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/convoy-release/convoy/pkg/internal/cli/argocd"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
)

// ImportOptions says how to import Applications.
type ImportOptions struct {
	// Namespace may be empty, to leave the choice to kubectl apply.
	Namespace string
	// Strict prints no objects if anything is not carried over.
	Strict bool
}

// ImportArgoCD prints the objects that do what the Applications in the files do, all or none, and all else on standard error.
func ImportArgoCD(streams genericiooptions.IOStreams, files []argocd.File, options ImportOptions) error {
	result, err := argocd.Import(files, options.Namespace)
	if err != nil {
		return err
	}
	tell := func(prefix string, lines ...string) {
		for _, line := range lines {
			fmt.Fprintln(streams.ErrOut, prefix+terminal.Printable(line))
		}
	}
	tell("Not carried over: ", result.Notices...)
	tell("Warning: ", result.Warnings...)
	if options.Strict && len(result.Notices) > 0 {
		return fmt.Errorf("--strict: %s cannot be carried over", terminal.Count(len(result.Notices), "thing"))
	}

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
	tell("", "", "To cut over, in this order:")
	for i, step := range result.Steps {
		tell(fmt.Sprintf("%d. ", i+1), step.Text)
		tell("     ", step.Commands...)
	}
	return nil
}

// writeManifest leaves out the status, which is not empty even in a new object.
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
