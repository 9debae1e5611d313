package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	kjson "sigs.k8s.io/json"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

// override is a JSON merge patch for one block, such as helm or kustomize, in the source of an Argo CD Application.
type override map[string]any

// overrideTypes maps each block in the source of an Argo CD Application to the corresponding content type.
var overrideTypes = map[string]core.ContentType{
	"helm": core.ContentHelm, "kustomize": core.ContentKustomize, "directory": core.ContentManifests, "plugin": core.ContentPlugin,
}

// applyOverrides applies the .argocd-source files in the content's directory. With these files, a repository overrides the
// settings of its own Argo CD Application. Argo CD Image Updater writes them, for example.
func (p *planner) applyOverrides() error {
	if len(PathsOf(p.content)) > 1 {
		return nil
	}
	for _, file := range []string{".argocd-source.yaml", ".argocd-source-" + p.job.App.Name + ".yaml"} {
		name := path.Join(p.dir, file)
		if text, found := p.src.Read(name); found {
			if err := p.applyOverride(name, normalizeText(text)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func (p *planner) applyOverride(file string, text []byte) error {
	if err := checkSyntax(text); err != nil {
		return err
	}
	values, _ := document{1, firstDocument(text)}.decode()
	if len(values) == 0 || values[0] == nil {
		return nil
	}
	blocks, ok := values[0].(map[string]any)
	if !ok {
		return errors.New("the file must contain a map")
	}
	for _, key := range slices.Sorted(maps.Keys(blocks)) {
		patch, isMap := blocks[key].(map[string]any)
		switch contentType, isBlock := overrideTypes[key]; {
		case slices.Contains([]string{"repoURL", "path", "chart", "targetRevision"}, key):
			p.out.warnings = append(p.out.warnings, fmt.Sprintf("%s: %s has no effect, as in Argo CD", file, key))
		case !isBlock:
			return unsupported(key)
		case !isMap:
			return fmt.Errorf("%s must be a map", key)
		case len(patch) == 0 && contentType != core.ContentPlugin:
		default:
			if err := p.applyBlock(contentType, patch); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

func unsupported(key string) error {
	return fmt.Errorf("the key %q is not supported", key)
}

func (p *planner) applyBlock(contentType core.ContentType, patch override) error {
	if p.content.Type == core.ContentAuto {
		p.setType(contentType)
	}
	if p.content.Type != contentType {
		return fmt.Errorf("this block cannot override content of type %s", p.content.Type)
	}
	// These fields exist in convoy's content but not in Argo CD's blocks.
	for _, key := range []string{"path", "paths", "targetNamespace", "postBuild"} {
		if _, found := patch[key]; found {
			return unsupported(key)
		}
	}
	switch contentType {
	case core.ContentHelm:
		return p.overrideHelm(patch)
	case core.ContentKustomize:
		return mergeInto(p.content.Kustomize, patch)
	case core.ContentPlugin:
		return mergeInto(p.content.Plugin, patch)
	}
	if options, ok := patch["jsonnet"].(map[string]any); ok {
		if arguments, found := options["tlas"]; found {
			options["tla"] = arguments
			delete(options, "tlas")
		}
	}
	return mergeInto(p.content.Manifests, patch)
}

// mergeInto applies a JSON merge patch to a struct. It returns an error if the patch has a key that the struct does not have.
func mergeInto[T any](value *T, patch override) error {
	original, err := json.Marshal(value)
	if err != nil {
		return err
	}
	changes, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	merged, err := jsonpatch.MergePatch(original, changes)
	if err != nil {
		return err
	}
	*value = *new(T)
	unknown, err := kjson.UnmarshalStrict(merged, value)
	if err != nil || len(unknown) == 0 {
		return errtext.Simplify(err)
	}
	var field kjson.FieldError
	if errors.As(unknown[0], &field) {
		return unsupported(field.FieldPath())
	}
	return unknown[0]
}
