package apiserver

import (
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/openapi"
)

// definitions are the generated ones, except for the fields that may be any JSON. The generator calls those objects,
// and a client that validates by itself, as kubectl does for a List, would refuse a string or a number.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := openapi.GetOpenAPIDefinitions(ref)
	for model, name := range map[string]string{
		core.JSONPatchOperation{}.OpenAPIModelName():   "value",
		pullup.JSONPatchOperation{}.OpenAPIModelName(): "value",
		pullup.WebhookTrigger{}.OpenAPIModelName():     "transform",
		pullup.TemplateData{}.OpenAPIModelName():       "event",
	} {
		fields := all[model].Schema.Properties
		fields[name] = spec.Schema{SchemaProps: spec.SchemaProps{Description: fields[name].Description}}
	}
	return all
}
