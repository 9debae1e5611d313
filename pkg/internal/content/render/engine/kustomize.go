package engine

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

// renderKustomization applies the content's options to the kustomization, and then does the equivalent of "kustomize build".
func renderKustomization(src source, dir string, content *core.KustomizeContent, restrictions types.LoadRestrictions, out *collector) error {
	if !hasKustomization(src, dir) {
		return fmt.Errorf("path %q has no kustomization.yaml; to build all YAML files in it, set the content's compatibility to Flux", dir)
	}
	files := newKustomizeFS(out.decryption.of(src), dir, content)
	built, err := build(files, dir, restrictions)
	// Check this error first, because Kustomize treats some read errors as if the file did not exist.
	if files.firstErr != nil {
		return files.firstErr
	}
	if err != nil {
		return files.formatError(dir, err)
	}
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return files.formatError(dir, fmt.Errorf("%s %q: %w", resource.GetKind(), resource.GetName(), err))
		}
		values, err := document{1, text}.decode()
		if err == nil {
			err = out.add(values[0])
		}
		if err != nil {
			return fmt.Errorf("the kustomization at %q: %s %q: %w", dir, resource.GetKind(), resource.GetName(), err)
		}
	}
	return nil
}

func build(files *kustomizeFS, dir string, restrictions types.LoadRestrictions) (built resmap.ResMap, err error) {
	defer func() {
		// Some malformed input makes Kustomize panic.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
		// Kustomize keeps the OpenAPI schema in a global variable, so a custom schema would affect the render of the next
		// Release. Reset the schema only when needed, because the built-in schema is slow to parse.
		if files.hasSchema {
			openapi.ResetOpenAPI()
		}
	}()
	// The default options allow only the built-in plugins, without Helm.
	options := krusty.MakeDefaultOptions()
	options.Reorder, options.LoadRestrictions = krusty.ReorderOptionUnspecified, restrictions
	return krusty.MakeKustomizer(options).Run(files, path.Join(mountPoint, dir))
}

// formatError shortens and redacts an error from Kustomize, which can be very long and may quote complete objects and patches.
func (f *kustomizeFS) formatError(dir string, err error) error {
	message := errtext.Simplify(err).Error()
	switch {
	case strings.Contains(message, errOffline.Error()):
		return fmt.Errorf("the kustomization at %q: %w", dir, errRemote)
	case strings.Contains(message, "external plugins disabled"):
		return fmt.Errorf("the kustomization at %q: exec and function plugins are not supported; to run them, use content of type plugin", dir)
	case strings.Contains(message, "must specify --enable-helm"):
		return fmt.Errorf("the kustomization at %q: %w", dir, errHelmCharts)
	}
	names := slices.Sorted(maps.Keys(f.served))
	for _, name := range names {
		if f.roles[name] == roleYAML {
			if err := checkSyntax(f.served[name]); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	message = strings.NewReplacer(mountPoint+"/", "", mountPoint, ".").Replace(innermostCause(message))
	return fmt.Errorf("the kustomization at %q: %w", dir, f.secrets().redact(message, names...))
}

// innermostCause removes the prefixes that each enclosing kustomization adds to an error message.
func innermostCause(message string) string {
	const step = "recursed accumulation of path "
	if at := strings.LastIndex(message, step); at >= 0 {
		message = "in " + message[at+len(step):]
	}
	return errorBoilerplate.ReplaceAllString(message, "")
}

// errorBoilerplate matches the parts of Kustomize's errors that carry no information. When a resource fails to load as a file,
// Kustomize also tries it as a directory; the pattern matches the error of that second attempt too.
var errorBoilerplate = regexp.MustCompile(`accumulating resources: |accumulation err='|': must build at directory: .* file is not directory`)
