package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// AnnotationSecretVariables marks a rendered object in which postBuild has replaced a variable from a Secret.
const AnnotationSecretVariables = "convoy.kumodo.io/secret-variables"

// ValuesWithSecretVariables returns the parts of an object that may contain a variable from a Secret, or nil if the object uses
// no such variable. A stored render does not say which fields those are, so only the fields that identify the object are left out.
func ValuesWithSecretVariables(obj *unstructured.Unstructured) (values []any) {
	if stringAt(obj, "metadata", "annotations", AnnotationSecretVariables) == "" {
		return nil
	}
	for name, value := range obj.Object {
		if name != "apiVersion" && name != "kind" && name != "metadata" {
			values = append(values, value)
		}
	}
	metadata, _ := obj.Object["metadata"].(map[string]any)
	for name, value := range metadata {
		if name != "name" && name != "namespace" {
			values = append(values, value)
		}
	}
	return values
}
