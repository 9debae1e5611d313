// Package inputfile reads the files that users give to the commands: hooks, mutations, sync requests and manifests.
package inputfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	yamlstream "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// mapping is a JSON object whose values have not been decoded yet. Decoding null produces a nil mapping.
type mapping map[string]json.RawMessage

// toJSON converts one YAML or JSON document to JSON.
func toJSON(data []byte) ([]byte, error) {
	// Do not parse JSON as YAML, because YAML does not support all escape sequences of JSON.
	if json.Valid(data) {
		return data, nil
	}
	// YAMLToJSON, which kubectl also uses, silently ignores duplicate keys and all documents after the first. Check for both with
	// a stricter parser first.
	stream := yamlstream.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var document any
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			converted, err := yaml.YAMLToJSON(data)
			return converted, ExplainDecodeError(err)
		case err != nil:
			return nil, ExplainDecodeError(err)
		case !first && document != nil:
			return nil, errors.New("the input contains several YAML documents, but only one is allowed")
		}
	}
}

func decodeStrictly(document []byte, into any) error {
	unknown, err := strictjson.UnmarshalStrict(document, into)
	if err != nil {
		err = cmp.Or(invalidValues(document, into), ExplainDecodeError(err))
	}
	return errors.Join(append(unknown, err)...)
}

func decodeRelease(document []byte, target types.NamespacedName) (*core.Release, error) {
	release := &core.Release{}
	decodeErr := decodeStrictly(document, release)
	return release, cmp.Or(checkTarget(release.TypeMeta, release, "Release", target), decodeErr)
}

// checkTarget returns an error if the document has the wrong kind or apiVersion, or names a different Release than the command
// does. Fields that the document omits are not checked.
func checkTarget(actual metav1.TypeMeta, obj metav1.Object, kind string, target types.NamespacedName) error {
	differs := func(actual, expected string) bool { return actual != "" && actual != expected }
	switch {
	case differs(actual.Kind, kind):
		return fmt.Errorf("kind must be %s, but is %q", kind, actual.Kind)
	case differs(actual.APIVersion, core.SchemeGroupVersion.String()):
		return fmt.Errorf("apiVersion must be %s, but is %q", core.SchemeGroupVersion, actual.APIVersion)
	case differs(obj.GetName(), target.Name):
		return fmt.Errorf("metadata.name is %q, but the command is for the Release %q; to use the input anyway, remove metadata.name",
			obj.GetName(), target.Name)
	case differs(obj.GetNamespace(), target.Namespace):
		return fmt.Errorf("metadata.namespace is %q, but the command is for the namespace %q; set --namespace, or remove metadata.namespace",
			obj.GetNamespace(), target.Namespace)
	}
	return nil
}
