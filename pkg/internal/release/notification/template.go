package notification

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// Variables returns a Message under its JSON names. Empty fields are included, so that reading one is not an error.
func Variables(m Message) map[string]any {
	sources := make([]any, len(m.Sources))
	for i, s := range m.Sources {
		sources[i] = map[string]any{"kind": s.Kind, "name": s.Name, "url": s.URL, "revision": s.Revision, "subject": s.Subject, "author": s.Author}
	}
	logs := make([]any, len(m.Logs))
	for i, line := range m.Logs {
		logs[i] = line
	}
	return map[string]any{
		"id":        m.ID,
		"event":     m.Event,
		"outcome":   string(m.Outcome),
		"time":      m.Time.UTC().Format(time.RFC3339),
		"release":   m.Release.variables(),
		"fleet":     m.Fleet.variables(),
		"stage":     m.Stage,
		"candidate": m.Candidate,
		"cluster":   m.Cluster,
		"sync":      m.Sync,
		"sources":   sources,
		"hook":      m.Hook,
		"summary":   m.Summary,
		"cause":     m.Cause,
		"command":   m.Command,
		"logs":      logs,
	}
}

func (o Object) variables() map[string]any {
	labels := make(map[string]any, len(o.Labels))
	for key, value := range o.Labels {
		labels[key] = value
	}
	return map[string]any{"namespace": o.Namespace, "name": o.Name, "uid": o.UID, "labels": labels}
}

// VariableNames returns the keys of Variables, in alphabetical order.
func VariableNames() []string {
	return slices.Sorted(maps.Keys(Variables(Message{})))
}

// CheckTemplate returns an error if a template cannot be parsed, or reads a field that no Message has. It does not check the
// fields that are read from dot inside with and range.
func CheckTemplate(template string) error {
	parsed, err := expr.NewTemplate(text.Normalize(template))
	if err != nil {
		return err
	}
	variables := Variables(Message{})
	for _, path := range parsed.Reads {
		if err := checkPath(path, variables); err != nil {
			return fmt.Errorf("the template %w", err)
		}
	}
	return nil
}

func checkPath(path expr.Path, value any) error {
	for i, key := range path {
		if slices.Equal(path[:i], expr.Path{"release", "labels"}) || slices.Equal(path[:i], expr.Path{"fleet", "labels"}) {
			return nil
		}
		fields, hasFields := value.(map[string]any)
		if !hasFields {
			return fmt.Errorf("reads .%s, but .%s does not have fields", strings.Join(path, "."), strings.Join(path[:i], "."))
		}
		var found bool
		if value, found = fields[key]; !found {
			return fmt.Errorf("reads .%s, which does not exist; use one of: %s",
				strings.Join(path[:i+1], "."), strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
	}
	return nil
}

// ExpandTemplate executes a user's template. Each value that the template prints is passed through escape.
func ExpandTemplate(template string, m Message, escape func(string) string) (string, error) {
	return expr.ExpandEscaped(text.Normalize(template), Variables(m), escape)
}
