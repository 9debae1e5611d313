package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	yamlstream "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/types"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/lifecycle"
)

// mapping is a JSON object whose values are yet to be read. That of null is nil.
type mapping map[string]json.RawMessage

// ParseLifecycle reads the hooks for a Release from YAML or JSON: the bare phases, the same under lifecycle, or the
// whole Release. What it returns replaces all of the hooks, so it refuses whatever could drop some by accident.
func ParseLifecycle(data []byte, target types.NamespacedName) (*core.ReleaseLifecycle, error) {
	document, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var top mapping
	if json.Unmarshal(document, &top) != nil {
		return nil, errors.New("expected a mapping: phases such as preSync, the same under lifecycle, or a whole Release")
	}
	if top == nil {
		return nil, errors.New("it is empty; to remove every hook, write {}")
	}
	if top["lifecycle"] == nil && top["kind"] == nil && top["apiVersion"] == nil {
		hooks := &core.ReleaseLifecycle{}
		return hooks, errors.Join(decodeStrictly(document, hooks), checkPhases(top))
	}

	release := &core.Release{}
	decoding := decodeStrictly(document, release)
	if err := checkTarget(release, target); err != nil {
		return nil, err
	}
	if decoding != nil {
		return nil, decoding
	}
	var phases mapping
	if json.Unmarshal(top["lifecycle"], &phases) != nil || phases == nil {
		return nil, errors.New("lifecycle is missing or has nothing under it; to remove every hook, write lifecycle: {}")
	}
	return &release.Lifecycle, checkPhases(phases)
}

func toJSON(data []byte) ([]byte, error) {
	// YAML lacks some of JSON's escapes.
	if json.Valid(data) {
		return data, nil
	}
	// The conversion, which is kubectl's, would pass over later documents and duplicate keys in silence.
	stream := yamlstream.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var document any
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return yaml.YAMLToJSON(data)
		case err != nil:
			return nil, err
		case !first && document != nil:
			return nil, errors.New("it holds several YAML documents, and must hold one")
		}
	}
}

func decodeStrictly(document []byte, into any) error {
	unknown, err := strictjson.UnmarshalStrict(document, into)
	return errors.Join(append(unknown, err)...)
}

// checkPhases refuses a phase with nothing under it, which is how a file looks that was cut short.
func checkPhases(phases mapping) error {
	for _, phase := range lifecycle.Phases {
		if key := lifecycle.FieldName(phase); string(phases[key]) == "null" {
			return fmt.Errorf("%s has nothing under it; to remove its hooks, write %[1]s: []", key)
		}
	}
	return nil
}

func checkTarget(release *core.Release, target types.NamespacedName) error {
	differs := func(stated, wanted string) bool { return stated != "" && stated != wanted }
	switch {
	case differs(release.Kind, "Release"):
		return fmt.Errorf("its kind is %q, not Release", release.Kind)
	case differs(release.APIVersion, core.SchemeGroupVersion.String()):
		return fmt.Errorf("its apiVersion is %q, not %s", release.APIVersion, core.SchemeGroupVersion)
	case differs(release.Name, target.Name):
		return fmt.Errorf("it is the Release %q, not %q; to copy its hooks, take out metadata.name", release.Name, target.Name)
	case differs(release.Namespace, target.Namespace):
		return fmt.Errorf("it is a Release of namespace %q, not %q; pass --namespace, or take out metadata.namespace", release.Namespace, target.Namespace)
	}
	return nil
}
