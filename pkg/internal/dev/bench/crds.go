package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

const (
	largeCRDs = 10
	// descriptions is the number of different descriptions. With this number, gzip shrinks the CRDs to about a tenth, as it does those
	// of kube-prometheus-stack.
	descriptions = 130
)

// descriptionWords make up the descriptions of the fields, which are most of a published CRD.
var descriptionWords = strings.Fields(`the a of to is if for when must may not be set value field name selector namespace label
	container volume secret key path port timeout interval default optional required operator instance replica storage policy
	defines specifies selects overrides references limits enables configures ignored empty unset matching existing`)

// largeCRD returns the YAML of a CRD. Its size grows with number, from about 300 KB to about 800 KB.
func largeCRD(number int) ([]byte, error) {
	random := rand.New(rand.NewPCG(1, uint64(number)))
	spec := apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{
		"rules": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{Type: "string"}}},
	}}
	for section := range 8 + 4*number/3 {
		spec.Properties[fmt.Sprint("section", section)] = nestedSchema(random, 3)
	}
	kind := fmt.Sprintf("Monitor%c", 'A'+number)
	plural := strings.ToLower(kind) + "s"
	return yaml.Marshal(apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: plural + ".bench.example.com"},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: "bench.example.com", Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": spec},
				}},
			}},
		},
	})
}

func nestedSchema(random *rand.Rand, depth int) apiextensionsv1.JSONSchemaProps {
	words, ofDescription := make([]string, 34), rand.New(rand.NewPCG(2, random.Uint64N(descriptions)))
	for i := range words {
		words[i] = descriptionWords[ofDescription.IntN(len(descriptionWords))]
	}
	schema := apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Join(words, " ")}
	if depth > 0 {
		schema.Type, schema.Properties = "object", map[string]apiextensionsv1.JSONSchemaProps{}
		for field := range 4 {
			schema.Properties[fmt.Sprint("field", field)] = nestedSchema(random, depth-1)
		}
	}
	return schema
}
