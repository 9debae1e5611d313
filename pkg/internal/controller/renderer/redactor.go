package renderer

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// redactor collects the secret values that a job has seen, and removes them from messages before they are stored in the status. A
// chart's fail function can quote such a value, and so can an error about an invalid object.
type redactor struct {
	// mutex is needed because a lookup call can still be running after its render has ended.
	mutex  sync.Mutex
	values []any
	// valuesFiles are Helm values files from Secrets. They are parsed only when there is a message to redact.
	valuesFiles []string
}

func (j *job) newRedactor() *redactor {
	r := &redactor{}
	for _, resolved := range j.versions {
		r.values = append(r.values, resolved.Remote.Password, resolved.Remote.Token)
	}
	for _, entry := range j.contents() {
		r.values = append(r.values, j.secretVariablesOf(entry.Content)...)
		for _, values := range helmValuesOf(entry.Content) {
			if ref, _, _ := referenceOfValues(values); ref.kind == secretKind && values.Secret.TargetPath != "" {
				r.values = append(r.values, strings.Trim(j.referenceValues[ref].text, "\"' \n"))
			} else if ref.kind == secretKind {
				r.valuesFiles = append(r.valuesFiles, j.referenceValues[ref].text)
			}
		}
	}
	return r
}

// addLookedUp adds the data of a Secret, or of a list of Secrets, that a chart has read with lookup.
func (r *redactor) addLookedUp(found map[string]any) {
	items, _ := found["items"].([]any)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, item := range append([]any{found}, items...) {
		secret, _ := item.(map[string]any)
		r.values = append(r.values, secret["data"])
	}
}

func (r *redactor) redact(message string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, file := range r.valuesFiles {
		// Parse into a yaml.Node, which does not expand aliases, so the result is never much larger than the text.
		var document yaml.Node
		if yaml.Unmarshal([]byte(file), &document) == nil {
			r.addScalars(&document)
			continue
		}
		for word := range strings.FieldsSeq(file) {
			r.values = append(r.values, strings.Trim(word, `"'{}[],`))
		}
	}
	r.valuesFiles = nil
	return text.Redact(message, r.values...)
}

// addScalars adds the scalar values under a node, but not the map keys. A value is added both in full and line by line.
func (r *redactor) addScalars(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!bool" && node.Tag != "!!null" {
		r.values = append(r.values, node.Value)
		for line := range strings.Lines(node.Value) {
			r.values = append(r.values, strings.TrimSpace(line))
		}
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			r.addScalars(child)
		}
	}
}
