package engine

import (
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const (
	fluxPrefix       = "kustomize.toolkit.fluxcd.io/"
	sourceIgnoreFile = ".sourceignore"
)

// fluxIgnored are the YAML files and directories that Flux leaves out of every source.
var fluxIgnored = strings.Fields(`.git/ .github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml
	codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml`)

// renderAsFlux builds a directory by the rules of Flux's kustomize-controller.
func renderAsFlux(src source, dir string, content *core.KustomizeContent, out *collector) error {
	if !hasKustomization(src, dir) {
		resources, err := scanResources(src, dir)
		if err != nil {
			return err
		}
		text, err := marshalKustomization(&types.Kustomization{Resources: resources})
		if err != nil {
			return err
		}
		src = sourceWithFile{src, path.Join(dir, konfig.DefaultKustomizationFileName()), text}
	}
	// Kustomize's restriction is only a convention. kustomizeFS still keeps the build inside the source.
	return renderKustomization(src, dir, content, types.LoadRestrictionsNone, out)
}

func hasKustomization(src source, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return hasFile(src, path.Join(dir, name)) })
}

// scanResources lists the resources of a directory that has no kustomization: the YAML files at any depth, and the
// subdirectories that have a kustomization instead of their files.
func scanResources(src source, dir string) ([]string, error) {
	if err := checkDirectory(src, dir); err != nil {
		return nil, err
	}
	contents := src.List(dir)
	isIgnored := ignoreMatcher(src, dir, contents.Files)
	isYAML := func(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }
	kustomizations := map[string]bool{}
	for _, name := range contents.Files {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) && !isIgnored(name) {
			kustomizations[path.Dir(name)] = true
		}
	}
	isScanned := func(name string) bool {
		return !isIgnored(name) && !slices.ContainsFunc(parentsOf(name), func(parent string) bool { return kustomizations[parent] })
	}
	for _, link := range contents.BrokenLinks {
		if isScanned(link.Name) && (isYAML(link.Name) || mayBeDirectory(link.Name)) {
			return nil, link
		}
	}
	resources := []string{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(kustomizations)), contents.Files) {
		if isScanned(name) && (kustomizations[name] || isYAML(name)) {
			resources = append(resources, "./"+relativeTo(dir, name))
		}
	}
	slices.SortFunc(resources, inWalkOrder)
	return resources, nil
}

// parentsOf returns the directories that contain a path, from the innermost to the root.
func parentsOf(name string) (parents []string) {
	for name != "." {
		name = path.Dir(name)
		parents = append(parents, name)
	}
	return parents
}

// ignoreMatcher returns a function that reports whether Flux would leave a file in dir out of the source.
func ignoreMatcher(src source, dir string, files []string) func(name string) bool {
	var patterns []gitignore.Pattern
	for _, pattern := range fluxIgnored {
		patterns = append(patterns, gitignore.ParsePattern(pattern, nil))
	}
	dirs := parentsOf(dir)
	for _, name := range files {
		if path.Base(name) == sourceIgnoreFile {
			dirs = append(dirs, path.Dir(name))
		}
	}
	domainOf := func(dir string) []string {
		return slices.DeleteFunc(strings.Split(dir, "/"), func(part string) bool { return part == "." })
	}
	// The last pattern that matches decides, so the file of an inner directory must come after those of the outer directories.
	slices.SortStableFunc(dirs, func(a, b string) int { return len(domainOf(a)) - len(domainOf(b)) })
	for _, dir := range dirs {
		text, _ := src.Read(path.Join(dir, sourceIgnoreFile))
		for line := range strings.SplitSeq(string(normalizeText(text)), "\n") {
			if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
				patterns = append(patterns, gitignore.ParsePattern(line, domainOf(dir)))
			}
		}
	}
	matcher := gitignore.NewMatcher(patterns)
	return func(name string) bool { return matcher.Match(strings.Split(name, "/"), false) }
}

// sourceWithFile adds one file to a source. List does not return that file.
type sourceWithFile struct {
	source
	name string
	data []byte
}

func (s sourceWithFile) Read(name string) ([]byte, bool) {
	if name == s.name {
		return s.data, true
	}
	return s.source.Read(name)
}

func (s sourceWithFile) Stat(name string) PathKind {
	if name == s.name {
		return PathFile
	}
	return s.source.Stat(name)
}

// HasFluxSetting reports whether an object has one of Flux's settings, as a label or as an annotation.
func HasFluxSetting(object *unstructured.Unstructured, name, value string) bool {
	return strings.EqualFold(object.GetLabels()[fluxPrefix+name], value) || strings.EqualFold(object.GetAnnotations()[fluxPrefix+name], value)
}

// translateFluxSettings adds the annotations that protect an object in convoy as its Flux annotations protect it in Flux. It also
// makes a hook an ordinary object, as it is for Flux. Otherwise a delete policy would delete a live object, and a test would never
// be applied.
func translateFluxSettings(object *unstructured.Unstructured) error {
	manifest.RemoveHookAnnotations(object)
	if HasFluxSetting(object, "ssa", "IfNotPresent") {
		return errors.New(fluxPrefix + "ssa: IfNotPresent is not supported, and convoy would overwrite the object; " +
			"list the fields that others change in spec.ignoreDifferences, and remove the annotation")
	}
	if HasFluxSetting(object, "prune", "disabled") {
		annotate(object, "helm.sh/resource-policy", "keep")
	}
	if HasFluxSetting(object, "reconcile", "disabled") || HasFluxSetting(object, "ssa", "Ignore") {
		annotate(object, "argocd.argoproj.io/hook", "Skip")
	}
	return nil
}

func annotate(object *unstructured.Unstructured, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[key] = value
	object.SetAnnotations(annotations)
}

// decodeObject decodes an object that a collector has encoded.
func decodeObject(data json.RawMessage) (*unstructured.Unstructured, error) {
	values, err := document{1, data}.decode()
	if err != nil {
		return nil, err
	}
	if len(values) == 1 {
		if object, ok := values[0].(map[string]any); ok {
			return &unstructured.Unstructured{Object: object}, nil
		}
	}
	return nil, errors.New("expected one Kubernetes object")
}
