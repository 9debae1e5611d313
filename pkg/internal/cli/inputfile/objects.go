package inputfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// renderInputs are the kinds that a render can depend on.
var renderInputs = map[schema.GroupVersionKind]runtime.Object{
	core.SchemeGroupVersion.WithKind("Release"):         &core.Release{},
	core.SchemeGroupVersion.WithKind("Cluster"):         &core.Cluster{},
	source.SchemeGroupVersion.WithKind("GitRepository"): &source.GitRepository{},
	source.SchemeGroupVersion.WithKind("HelmRegistry"):  &source.HelmRegistry{},
	source.SchemeGroupVersion.WithKind("OCIRegistry"):   &source.OCIRegistry{},
	corev1.SchemeGroupVersion.WithKind("ConfigMap"):     &corev1.ConfigMap{},
	corev1.SchemeGroupVersion.WithKind("Secret"):        &corev1.Secret{},
}

// ParseRenderInputs reads the Releases, Clusters, sources, ConfigMaps and Secrets in a file of YAML or JSON documents. It skips
// objects of other kinds. An unknown field is an error, as it is for kubectl apply.
func ParseRenderInputs(name string, data []byte) (objects []runtime.Object, err error) {
	if data, err = text.Decode(name, data); err != nil {
		return nil, err
	}
	stream := yamlstream.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for number := 1; ; number++ {
		document, err := stream.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			document, err = toJSON(document)
		}
		if err == nil {
			objects, err = appendRenderInput(objects, document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, document %d: %w", name, number, err)
		}
	}
}

func appendRenderInput(objects []runtime.Object, document []byte) ([]runtime.Object, error) {
	var head *struct {
		metav1.TypeMeta
		Items []json.RawMessage `json:"items"`
	}
	err := json.Unmarshal(document, &head)
	switch {
	case err != nil || head == nil:
		return objects, ExplainDecodeError(err)
	case head.Kind == "" || head.APIVersion == "":
		return nil, errors.New("apiVersion or kind is missing; each document must be a Kubernetes object")
	case head.Kind == "List":
		for i, item := range head.Items {
			if objects, err = appendRenderInput(objects, item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return objects, nil
	}
	if empty := renderInputs[head.GroupVersionKind()]; empty != nil {
		object := empty.DeepCopyObject()
		return append(objects, object), decodeStrictly(document, object)
	}
	if head.Kind == "Release" && strings.Contains(head.APIVersion, "convoy") {
		return nil, fmt.Errorf("apiVersion must be %s, but is %q", core.SchemeGroupVersion, head.APIVersion)
	}
	return objects, nil
}
