package apiserver

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/openapi"
)

// definitions returns the generated OpenAPI definitions, with the corrections that the generator cannot express.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := openapi.GetOpenAPIDefinitions(ref)
	// These fields accept any JSON value. The generator declares them as objects, so client-side validation, which kubectl uses
	// for a List, would reject a string or a number.
	for model, name := range map[string]string{
		core.JSONPatchOperation{}.OpenAPIModelName():   "value",
		pullup.JSONPatchOperation{}.OpenAPIModelName(): "value",
		pullup.WebhookTrigger{}.OpenAPIModelName():     "transform",
		pullup.TemplateData{}.OpenAPIModelName():       "event",
	} {
		fields := all[model].Schema.Properties
		fields[name] = spec.Schema{SchemaProps: spec.SchemaProps{Description: fields[name].Description}}
	}
	// The spec in a Fleet's template is that of a Release, except that clusterRef is not required.
	template, inTemplate := all[core.FleetTemplate{}.OpenAPIModelName()].Schema.Properties, all[core.ReleaseSpec{}.OpenAPIModelName()].Schema
	inTemplate.Description = template["spec"].Description
	inTemplate.Required = slices.DeleteFunc(slices.Clone(inTemplate.Required), func(name string) bool { return name == "clusterRef" })
	template["spec"] = inTemplate
	// Each condition has a single writer, so it can be atomic. If ownership were tracked for each field, the conditions would
	// make up most of a Release's managedFields.
	condition := all[metav1.Condition{}.OpenAPIModelName()]
	condition.Schema.AddExtension("x-kubernetes-map-type", "atomic")
	all[metav1.Condition{}.OpenAPIModelName()] = condition
	return all
}
