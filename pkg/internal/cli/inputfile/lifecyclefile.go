package inputfile

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// ParseLifecycle reads the hooks for a Release from YAML or JSON. The document can contain the phases at the top level, the
// phases under the key "lifecycle", or a complete Release. The result replaces all hooks of the Release, so ParseLifecycle
// rejects any input that could remove hooks by accident.
func ParseLifecycle(data []byte, target types.NamespacedName) (*core.ReleaseLifecycle, error) {
	document, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var top mapping
	if json.Unmarshal(document, &top) != nil {
		return nil, errors.New("expected a mapping that contains phases such as preSync, a lifecycle field, or a complete Release")
	}
	if top == nil {
		return nil, errors.New("the input is empty; to remove all hooks, use {}")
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
		return nil, errors.New(`lifecycle is missing or has no value; to remove all hooks, use "lifecycle: {}"`)
	}
	return &release.Lifecycle, checkPhases(phases)
}

// checkPhases rejects a phase that has no value, because that can be a sign of a truncated file.
func checkPhases(phases mapping) error {
	for _, phase := range protocol.Phases {
		if key := protocol.FieldName(phase); string(phases[key]) == "null" {
			return fmt.Errorf(`%s has no value; to remove all hooks of this phase, use "%[1]s: []"`, key)
		}
	}
	return nil
}
