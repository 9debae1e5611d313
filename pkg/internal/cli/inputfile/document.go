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

// mapping is a JSON object whose values are yet to be read. That of null is nil.
type mapping map[string]json.RawMessage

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

func decodeRelease(document []byte, target types.NamespacedName) (*core.Release, error) {
	release := &core.Release{}
	decoding := decodeStrictly(document, release)
	return release, cmp.Or(checkTarget(release.TypeMeta, release, "Release", target), decoding)
}

// checkTarget refuses a document that says it is of another kind, or for another Release.
func checkTarget(stated metav1.TypeMeta, obj metav1.Object, kind string, target types.NamespacedName) error {
	differs := func(stated, wanted string) bool { return stated != "" && stated != wanted }
	switch {
	case differs(stated.Kind, kind):
		return fmt.Errorf("its kind is %q, not %s", stated.Kind, kind)
	case differs(stated.APIVersion, core.SchemeGroupVersion.String()):
		return fmt.Errorf("its apiVersion is %q, not %s", stated.APIVersion, core.SchemeGroupVersion)
	case differs(obj.GetName(), target.Name):
		return fmt.Errorf("it is the %s %q, not %q; to use it all the same, take out metadata.name", kind, obj.GetName(), target.Name)
	case differs(obj.GetNamespace(), target.Namespace):
		return fmt.Errorf("it is a %s of namespace %q, not %q; pass --namespace, or take out metadata.namespace", kind, obj.GetNamespace(), target.Namespace)
	}
	return nil
}
