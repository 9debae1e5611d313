package manifest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/mutation"
)

var apiVersions = map[string]string{
	"Job": "batch/v1", "CronJob": "batch/v1", "Deployment": "apps/v1", "Widget": "example.com/v1",
	"Role": rbacGroup + "/v1", "RoleBinding": rbacGroup + "/v1", "ClusterRole": rbacGroup + "/v1", "ClusterRoleBinding": rbacGroup + "/v1",
	"CustomResourceDefinition": "apiextensions.k8s.io/v1", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
	"PriorityClass": "scheduling.k8s.io/v1", "IngressClass": "networking.k8s.io/v1", "Ingress": "networking.k8s.io/v1",
}

// object returns a manifest. annotations contains the entries of a YAML map, and rest contains further lines of the manifest.
func object(kind, name, annotations string, rest ...string) string {
	return withMetadata(kind, fmt.Sprintf("name: %s, annotations: {%s}", name, annotations), rest...)
}

func withMetadata(kind, metadata string, rest ...string) string {
	apiVersion, found := apiVersions[kind]
	if !found {
		apiVersion = "v1"
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {%s}\n%s", apiVersion, kind, metadata, strings.Join(rest, "\n"))
}

func parse(t *testing.T, manifest string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	obj, err := Body{data}.Decode()
	require.NoError(t, err)
	return obj
}

// namespaced implements Options.Namespaced for a cluster that has only the built-in kinds.
func namespaced(kind schema.GroupVersionKind) (bool, error) {
	if kind.Group == "example.com" {
		return false, fmt.Errorf("the target cluster has no kind %s", kind.Kind)
	}
	return !slices.Contains([]string{
		"Namespace", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "ValidatingWebhookConfiguration", "PriorityClass", "IngressClass",
	}, kind.Kind), nil
}

func prepare(t *testing.T, mutations []core.Mutation, manifests ...string) (*Render, error) {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		objects = append(objects, parse(t, manifest))
	}
	mutator, err := mutation.Compile(&core.Release{Mutations: mutations}, &core.Cluster{}, nil)
	require.NoError(t, err)
	return Prepare(objects, Options{Namespace: "shop", Namespaced: namespaced, Mutate: func(objects []*unstructured.Unstructured) error {
		return mutator.Apply(t.Context(), objects, 1<<20)
	}})
}

func rendered(t *testing.T, manifests ...string) *Render {
	t.Helper()
	render, err := prepare(t, nil, manifests...)
	require.NoError(t, err)
	return render
}

func objectNames(objects []Object) (names []string) {
	for _, object := range objects {
		names = append(names, object.Kind+"/"+object.Name)
	}
	return names
}

func hookNames(render *Render) (names []string) {
	for _, hook := range render.Hooks {
		names = append(names, hook.HookName)
	}
	return names
}

func widgetCRD(scope, annotations string) string {
	return object("CustomResourceDefinition", "widgets.example.com", annotations, "spec: {group: example.com, names: {kind: Widget}, scope: "+scope+"}")
}
