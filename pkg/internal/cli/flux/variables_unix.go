//go:build unix

package flux

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/ciphertext"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// variableSource is what the importer knows about an entry of substituteFrom.
type variableSource struct {
	name string
	// data is nil if the object has not been read. For a Secret, it has the keys but not the values, which must not be written into
	// a Release.
	data     map[string]string
	isSecret bool
}

func (i *importer) variableSources(o *object, postBuild *core.PostBuild) (sources []variableSource) {
	for _, from := range postBuild.SubstituteFrom {
		source := variableSource{name: fmt.Sprintf("%s %q", from.Kind, from.Name), isSecret: from.Kind == core.VariablesFromSecret}
		switch found := i.objects[key{string(from.Kind), o.Namespace, from.Name}]; {
		case found == nil:
		case source.isSecret:
			source.data = map[string]string{}
			for name := range sets.KeySet(found.Data).Union(sets.KeySet(found.StringData)) {
				source.data[name] = ""
			}
		case found.Data == nil:
			source.data = map[string]string{}
		default:
			source.data = found.Data
		}
		sources = append(sources, source)
	}
	return sources
}

// traceVariable finds the definition of a variable that takes precedence. It returns why the importer cannot use the value that
// Flux uses, or "" if it can.
func traceVariable(name string, inline map[string]string, sources []variableSource) (problem string, isEncrypted bool) {
	if value, defined := inline[name]; defined {
		return "", ciphertext.IsIn(value)
	}
	var unread []string
	for _, source := range slices.Backward(sources) {
		value, defined := source.data[name]
		if defined && source.isSecret {
			return "is defined in " + source.name + "; a Release must not contain a secret value, so pass it with valuesFrom or postBuild.substituteFrom", false
		}
		if defined {
			isEncrypted = ciphertext.IsIn(value)
			break
		}
		if source.data == nil {
			unread = append(unread, source.name)
		}
	}
	if len(unread) > 0 {
		problem = "may be defined in " + strings.Join(unread, " or ") + "; add that object to the input, or an empty one if it does not exist"
	}
	return problem, isEncrypted
}

// substitute replaces the variables in a nested object. It returns nil for a ConfigMap or a Secret whose data cannot be known.
func (i *importer) substitute(o *object, postBuild *core.PostBuild, item *unstructured.Unstructured) *unstructured.Unstructured {
	if postBuild == nil {
		return item
	}
	sources := i.variableSources(o, postBuild)
	var data []map[string]string
	for _, source := range sources {
		data = append(data, source.data)
	}
	variables, err := engine.NewVariables(postBuild, data)
	var result engine.Substitution
	if err == nil {
		result, err = variables.Substitute(item)
	}
	// The result alone does not show an encrypted value, because an expression such as ${password:0:4} changes the value.
	var encrypted, unknown []string
	for _, variable := range sets.List(result.Used) {
		if problem, isEncrypted := traceVariable(variable, postBuild.Substitute, sources); isEncrypted {
			encrypted = append(encrypted, variable)
		} else if problem != "" {
			unknown = append(unknown, variable+", which "+problem)
		}
	}
	switch name := fmt.Sprintf("%s %q", item.GetKind(), item.GetName()); {
	case !isFluxGroup(item.GroupVersionKind().Group):
		if err != nil || len(unknown)+len(encrypted) > 0 {
			return nil
		}
	case len(encrypted) > 0:
		i.fail(o, "spec.postBuild.substituteFrom", "%s: %s: %s", name, strings.Join(fieldsUsing(item, encrypted), ", "), encryptedAdvice)
		return nil
	case err != nil:
		i.fail(o, "spec.postBuild", "%s: %v", name, err)
		return nil
	case len(unknown) > 0:
		for _, variable := range unknown {
			i.notice(o, "spec.postBuild.substituteFrom", "%s uses %s", name, variable)
		}
	case len(result.Used) > 0:
		i.warn(o, "spec.postBuild", "%s is imported with the current values of its variables, and will not follow later changes", name)
	}
	return result.Object
}

// fieldsUsing returns the paths of the fields that refer to one of the variables.
func fieldsUsing(item *unstructured.Unstructured, variables []string) []string {
	reference := regexp.MustCompile(`\$\{#?(` + strings.Join(variables, "|") + `)\b`)
	return ciphertext.FindFields("", item.Object, reference.MatchString)
}
