package apiserver

import (
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/openapi"
)

// definitions are the generated ones, except that a patch's value may be any JSON. The generator calls it an object,
// and a client that validates by itself, as kubectl does for a List, would refuse a string or a number.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	all := openapi.GetOpenAPIDefinitions(ref)
	fields := all[core.JSONPatchOperation{}.OpenAPIModelName()].Schema.Properties
	fields["value"] = spec.Schema{SchemaProps: spec.SchemaProps{Description: fields["value"].Description}}
	return all
}
