package inputfile

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// ParseMutations reads the mutations for a Release from YAML or JSON. The document can contain a list of mutations, a single
// mutation, a list under the key "mutations", or a complete Release. Only an explicit empty list means no mutations. An empty
// document is an error, so that mutations are not removed by accident.
func ParseMutations(data []byte, target types.NamespacedName) ([]core.Mutation, error) {
	document, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	var top mapping
	switch isList := json.Unmarshal(document, &[]json.RawMessage{}) == nil; {
	case json.Unmarshal(document, &top) == nil && len(top) == 0:
		return nil, errors.New("the input is empty; to remove all mutations, use []")
	case isList:
		var mutations []core.Mutation
		err := decodeStrictly(document, &mutations)
		return mutations, err
	case top == nil:
		return nil, errors.New("expected a list of mutations, a single mutation, a mapping with a mutations field, or a complete Release")
	case top["mutations"] == nil && top["kind"] == nil && top["apiVersion"] == nil:
		mutations := make([]core.Mutation, 1)
		return mutations, decodeStrictly(document, &mutations[0])
	}
	release, err := decodeRelease(document, target)
	if err != nil {
		return nil, err
	}
	if release.Mutations == nil {
		return nil, errors.New(`mutations is missing or has no value; to remove all mutations, use "mutations: []"`)
	}
	return release.Mutations, nil
}
