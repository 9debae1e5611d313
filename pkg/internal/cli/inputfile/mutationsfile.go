package inputfile

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ParseMutations reads mutations for a Release from YAML or JSON: a list, one alone, a list under mutations, or the
// whole Release. Like ParseLifecycle, it takes nothing but [] to mean none.
func ParseMutations(data []byte, target types.NamespacedName) ([]core.Mutation, error) {
	document, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var top mapping
	switch isList := json.Unmarshal(document, &[]json.RawMessage{}) == nil; {
	case json.Unmarshal(document, &top) == nil && len(top) == 0:
		return nil, errors.New("it is empty; to remove every mutation, write []")
	case isList:
		var mutations []core.Mutation
		err := decodeStrictly(document, &mutations)
		return mutations, err
	case top == nil:
		return nil, errors.New("expected a list of mutations, one mutation, a list under mutations, or a whole Release")
	case top["mutations"] == nil && top["kind"] == nil && top["apiVersion"] == nil:
		mutations := make([]core.Mutation, 1)
		return mutations, decodeStrictly(document, &mutations[0])
	}
	release, err := decodeRelease(document, target)
	if err != nil {
		return nil, err
	}
	if release.Mutations == nil {
		return nil, errors.New("mutations is missing or has nothing under it; to remove every mutation, write mutations: []")
	}
	return release.Mutations, nil
}
