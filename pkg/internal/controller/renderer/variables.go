package renderer

import (
	"encoding/json"
	"strings"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

func referenceOfVariables(from core.VariablesReference) reference {
	return reference{string(from.Kind), from.Name, identity.VariablesKey}
}

// variablesValue stores all keys of an object in a referenceValue. readErr is the error from reading the object.
func variablesValue[T string | []byte](data map[string]T, readErr error) referenceValue {
	if readErr != nil {
		return referenceValue{}
	}
	value := referenceValue{hasObject: true, hasKey: true, variables: map[string]string{}}
	exact := map[string][]byte{}
	for key, text := range data {
		value.variables[key], exact[key] = string(text), []byte(text)
	}
	// The text is only compared with earlier texts. Marshal cannot fail for this type.
	text, _ := json.Marshal(exact)
	value.text = string(text)
	return value
}

// variablesOf returns the data of each object in a content's postBuild.substituteFrom.
func (in *resolvedInputs) variablesOf(content core.Content) (data []map[string]string) {
	for _, from := range identity.VariablesOf(content) {
		data = append(data, in.referenceValues[referenceOfVariables(from)].variables)
	}
	return data
}

// secretVariablesOf returns the values of a content's variables that come from Secrets, as they appear in the objects.
func (in *resolvedInputs) secretVariablesOf(content core.Content) (values []any) {
	for _, from := range identity.VariablesOf(content) {
		if from.Kind == core.VariablesFromSecret {
			for _, value := range in.referenceValues[referenceOfVariables(from)].variables {
				values = append(values, strings.ReplaceAll(value, "\n", ""))
			}
		}
	}
	return values
}
