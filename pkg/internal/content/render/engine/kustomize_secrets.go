package engine

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
)

// secrets returns a redactor for everything that the build has read and that may be the data of a Secret.
func (f *kustomizeFS) secrets() *redactor {
	r := &redactor{}
	for name, text := range f.served {
		switch {
		case f.roles[name] == roleYAML:
			r.addManifests(string(text))
		case f.roles[name] == roleUnknown && f.kustomizations[name] == nil:
			// Only the configuration of a built-in plugin can refer to such a file, and that plugin may be a SecretGenerator.
			r.addText(string(text))
		}
	}
	for name, k := range f.kustomizations {
		for _, generator := range k.SecretGenerator {
			for _, literal := range generator.LiteralSources {
				r.addLiteral(literal)
			}
			for _, file := range slices.Concat(generator.EnvSources, filesOf(generator.KvPairSources)) {
				r.addText(string(f.served[path.Join(path.Dir(name), file)]))
			}
		}
		for _, text := range inlineManifestsOf(k) {
			r.addManifests(text)
		}
	}
	return r
}

func inlineManifestsOf(k *types.Kustomization) []string {
	texts := slices.Concat(k.Generators, k.Transformers, k.Validators)
	for _, patch := range patchesOf(k) {
		texts = append(texts, patch.Patch)
	}
	return texts
}

// addLiteral adds the value of a key=value literal, or the complete text if it has no equals sign.
func (r *redactor) addLiteral(literal string) {
	r.addText(literal[strings.Index(literal, "=")+1:])
}

// addManifests adds the secret values in objects, patches and plugin configurations. If a document cannot be parsed, all of its
// text is treated as secret.
func (r *redactor) addManifests(text string) {
	for doc := range splitDocuments([]byte(text)) {
		values, err := doc.decode()
		if err != nil {
			r.addText(string(doc.text))
		}
		for _, value := range values {
			r.addObjects(value)
			r.addPatchAndPluginValues(value)
		}
	}
}

// addPatchAndPluginValues adds the values in JSON patches and in the configurations of built-in plugins.
func (r *redactor) addPatchAndPluginValues(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if operation, ok := item.(map[string]any); ok {
				r.addValue(operation["value"])
			}
		}
	case map[string]any:
		if value["apiVersion"] != "builtin" {
			return
		}
		r.addValue(value["literals"])
		for _, field := range []string{"patch", "patches", "jsonOp"} {
			if text, ok := value[field].(string); ok {
				r.addManifests(text)
			}
		}
	}
}
