package engine

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// renderKustomization does what "kustomize build" does, after the edits that the content asks for.
func renderKustomization(src source, dir string, content *core.KustomizeContent, out *collector) error {
	if !slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return hasFile(src, path.Join(dir, name)) }) {
		return fmt.Errorf("path %q holds no kustomization.yaml", dir)
	}
	files := newKustomizeFS(src, dir, content)
	built, err := build(files, dir)
	// Kustomize takes some failures to read a file for the file's absence.
	if files.refusal != nil {
		return files.refusal
	}
	if err != nil {
		return files.explain(dir, err)
	}
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return files.explain(dir, fmt.Errorf("%s %q: %w", resource.GetKind(), resource.GetName(), err))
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

func build(files *kustomizeFS, dir string) (built resmap.ResMap, err error) {
	defer func() {
		// Some malformed input makes Kustomize panic.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%v", problem)
		}
		// A schema is global, and would shape the next Release's render. The built-in one is slow to parse again.
		if files.hasSchema {
			openapi.ResetOpenAPI()
		}
	}()
	// These allow only the built-in plugins, without Helm, and only files at or below each kustomization.
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	return krusty.MakeKustomizer(options).Run(files, path.Join(mountPoint, dir))
}

// explain restates Kustomize's error, which is long-winded and may quote whole objects and patches.
func (f *kustomizeFS) explain(dir string, err error) error {
	message := err.Error()
	switch {
	case strings.Contains(message, errOffline.Error()):
		return fmt.Errorf("the kustomization at %q: %w", dir, errRemote)
	case strings.Contains(message, "external plugins disabled"):
		return fmt.Errorf("the kustomization at %q: exec and function plugins are not supported; a content plugin can run them", dir)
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
	return fmt.Errorf("the kustomization at %q: %w", dir, f.secrets().clean(message, names...))
}

// innermostCause drops what each kustomization on the way to a failure puts before it.
func innermostCause(message string) string {
	const step = "recursed accumulation of path "
	if at := strings.LastIndex(message, step); at >= 0 {
		message = "in " + message[at+len(step):]
	}
	return noise.ReplaceAllString(message, "")
}

// noise includes the second guess at a resource that failed as a file, that it is a directory.
var noise = regexp.MustCompile(`accumulating resources: |accumulation err='|': must build at directory: .* file is not directory`)
