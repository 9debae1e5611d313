package apiserver

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/openapi"
)

// definitions are the generated ones, mended.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := openapi.GetOpenAPIDefinitions(ref)
	// These may be any JSON. The generator calls them objects, and a client that validates by itself, as kubectl does for a List,
	// would refuse a string or a number.
	for model, name := range map[string]string{
		core.JSONPatchOperation{}.OpenAPIModelName():   "value",
		pullup.JSONPatchOperation{}.OpenAPIModelName(): "value",
		pullup.WebhookTrigger{}.OpenAPIModelName():     "transform",
		pullup.TemplateData{}.OpenAPIModelName():       "event",
	} {
		fields := all[model].Schema.Properties
		fields[name] = spec.Schema{SchemaProps: spec.SchemaProps{Description: fields[name].Description}}
	}
	// A condition has one writer. Owned field by field, the conditions would be most of a Release's managedFields.
	condition := all[metav1.Condition{}.OpenAPIModelName()]
	condition.Schema.AddExtension("x-kubernetes-map-type", "atomic")
	all[metav1.Condition{}.OpenAPIModelName()] = condition
	return all
}
