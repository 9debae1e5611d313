package inputfile

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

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

	release, err := decodeRelease(document, target)
	if err != nil {
		return nil, err
	}
	var phases mapping
	if json.Unmarshal(top["lifecycle"], &phases) != nil || phases == nil {
		return nil, errors.New("lifecycle is missing or has nothing under it; to remove every hook, write lifecycle: {}")
	}
	return &release.Lifecycle, checkPhases(phases)
}

// checkPhases refuses a phase with nothing under it, which is how a file looks that was cut short.
func checkPhases(phases mapping) error {
	for _, phase := range protocol.Phases {
		if key := protocol.FieldName(phase); string(phases[key]) == "null" {
			return fmt.Errorf("%s has nothing under it; to remove its hooks, write %[1]s: []", key)
		}
	}
	return nil
}
