package renderer

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// secrets are what a job knows that no status may quote: a chart's fail can, and so can the refusal of an object.
type secrets struct {
	// mutex guards against a lookup that outlives its render.
	mutex  sync.Mutex
	values []any
	// layers are values files, which are parsed only if there is a message.
	layers []string
}

func (j *job) secrets() *secrets {
	s := &secrets{}
	for _, found := range j.found {
		s.values = append(s.values, found.Remote.Password, found.Remote.Token)
	}
	for _, both := range j.contents() {
		for _, layer := range layersOf(both.Content) {
			if ref, _, _ := referenceOfLayer(layer); ref.kind == secretKind {
				s.layers = append(s.layers, j.readings[ref].text)
			}
		}
	}
	return s
}

// addLookedUp takes a Secret, or a list of them.
func (s *secrets) addLookedUp(found map[string]any) {
	items, _ := found["items"].([]any)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, item := range append([]any{found}, items...) {
		secret, _ := item.(map[string]any)
		s.values = append(s.values, secret["data"])
	}
}

func (s *secrets) blot(message string) string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, layer := range s.layers {
		// A tree of nodes leaves aliases as they are, so it is never much larger than its text.
		var document yaml.Node
		if yaml.Unmarshal([]byte(layer), &document) == nil {
			s.addScalars(&document)
			continue
		}
		for word := range strings.FieldsSeq(layer) {
			s.values = append(s.values, strings.Trim(word, `"'{}[],`))
		}
	}
	s.layers = nil
	return text.Blot(message, s.values...)
}

// addScalars adds values but not keys, each whole and line by line.
func (s *secrets) addScalars(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!bool" && node.Tag != "!!null" {
		s.values = append(s.values, node.Value)
		for line := range strings.Lines(node.Value) {
			s.values = append(s.values, strings.TrimSpace(line))
		}
	}
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			s.addScalars(child)
		}
	}
}
