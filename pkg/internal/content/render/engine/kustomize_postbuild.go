package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/option"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// maxUndefinedWarnings limits the warnings about undefined variables, because a render can have thousands of objects.
const maxUndefinedWarnings = 5

// Variables are the variables of a postBuild block.
type Variables struct {
	values     map[string]string
	fromSecret sets.Set[string]
}

// NewVariables merges the variables of a postBuild block, which may be nil. data contains the data of each object in
// substituteFrom, in the same order. The data of a missing object is nil.
func NewVariables(postBuild *core.PostBuild, data []map[string]string) (Variables, error) {
	v := Variables{map[string]string{}, sets.New[string]()}
	if postBuild == nil {
		return v, nil
	}
	if len(data) != len(postBuild.SubstituteFrom) {
		return v, errors.New("postBuild.substituteFrom: the ConfigMaps and Secrets cannot be read here; define the variables in postBuild.substitute")
	}
	set := func(name, value string, isSecret bool) {
		// Like Flux, remove line breaks, with which a value could add fields or objects to the YAML.
		v.values[name] = strings.ReplaceAll(value, "\n", "")
		if v.fromSecret.Delete(name); isSecret {
			v.fromSecret.Insert(name)
		}
	}
	for i, from := range postBuild.SubstituteFrom {
		for _, name := range slices.Sorted(maps.Keys(data[i])) {
			if err := option.CheckVariableName(name); err != nil {
				return v, fmt.Errorf("postBuild.substituteFrom: the key %q of %s %q %w", name, from.Kind, from.Name, err)
			}
			set(name, data[i][name], from.Kind == core.VariablesFromSecret)
		}
	}
	for name, value := range postBuild.Substitute {
		set(name, value, false)
	}
	return v, nil
}

// Has reports whether a variable is defined.
func (v Variables) Has(name string) bool {
	_, defined := v.values[name]
	return defined
}

// Substitution is the result of replacing the variables in an object.
type Substitution struct {
	Object *unstructured.Unstructured
	// Used contains the variables that the object refers to, whether or not they are defined.
	Used sets.Set[string]
	// undefined is the error about the first variable that has neither a value nor a default.
	undefined error
}

// Substitute replaces the variables in an object's YAML text, as Flux does. So "replicas: ${count}" becomes a number. Its errors
// do not quote the object or a value.
func (v Variables) Substitute(object *unstructured.Unstructured) (Substitution, error) {
	result := Substitution{Object: object, Used: sets.New[string]()}
	if HasFluxSetting(object, "substitute", "disabled") {
		return result, nil
	}
	text, err := yaml.Marshal(object.Object)
	if err != nil {
		return result, err
	}
	replaced, err := v.expand(string(text), result.Used)
	if err != nil {
		return result, fmt.Errorf("%w; write $${ for a literal ${, or annotate the object with %ssubstitute: disabled", err, fluxPrefix)
	}
	if len(v.values) == 0 || replaced == string(text) {
		return result, nil
	}
	_, result.undefined = envsubst.Eval(string(text), func(name string) (string, bool) { return v.values[name], v.Has(name) })
	if result.Object, err = decodeObject([]byte(replaced)); err != nil {
		return result, fmt.Errorf("after its variables were replaced: %w", err)
	}
	return result, nil
}

// expand replaces the variables in a text, and adds their names to used.
func (v Variables) expand(text string, used sets.Set[string]) (expanded string, err error) {
	defer func() {
		// The library does not check all indexes of ${name:offset:length}. The panic would reveal the length of the value.
		if recover() != nil {
			err = errors.New("the offset or the length in a variable is out of range")
		}
	}()
	return envsubst.Eval(text, func(name string) (string, bool) {
		used.Insert(name)
		return v.values[name], true
	})
}

// apply replaces the variables in an object of a render. It keeps the values of Secrets out of the Release's status.
func (v Variables) apply(object *unstructured.Unstructured) (Substitution, error) {
	result, err := v.Substitute(object)
	if err != nil || !result.Used.HasAny(v.fromSecret.UnsortedList()...) {
		return result, err
	}
	inIdentity := sets.New[string]()
	for _, text := range []string{object.GetAPIVersion(), object.GetKind(), object.GetNamespace(), object.GetName(), object.GetGenerateName()} {
		if _, err := v.expand(text, inIdentity); err != nil {
			return result, err
		}
	}
	if names := sets.List(inIdentity.Intersection(v.fromSecret)); len(names) > 0 {
		return result, fmt.Errorf("the variable %s comes from a Secret, but the kind, namespace and name of an object appear in "+
			"the Release's status; define the variable in a ConfigMap or in postBuild.substitute", names[0])
	}
	if err := checkObject(result.Object.Object); err != nil {
		return result, err
	}
	annotate(result.Object, manifest.AnnotationSecretVariables, "true")
	return result, nil
}

// planKustomization builds a kustomization, and makes the changes that follow the build.
func (p *planner) planKustomization() error {
	content, asFlux := p.content.Kustomize, p.content.Compatibility == core.CompatibilityFlux
	variables, err := NewVariables(content.PostBuild, p.job.Variables)
	if err != nil {
		return err
	}
	if content.PostBuild != nil && len(content.PostBuild.SubstituteFrom) > 0 {
		p.result.ExtraDigest = naming.Digest(p.job.Variables)
	}
	if asFlux {
		err = renderAsFlux(p.src, p.dir, content, p.out)
	} else {
		err = renderKustomization(p.src, p.dir, content, types.LoadRestrictionsRootOnly, p.out)
	}
	if err != nil || !asFlux && len(variables.values) == 0 {
		return err
	}
	p.out.decryption.values = append(p.out.decryption.values, variables.expandedForms(p.out.decryption.values)...)
	for _, data := range p.out.takeObjects(0) {
		object, err := decodeObject(data)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%s %q", object.GetKind(), object.GetName())
		if err := p.addBuilt(object, name, variables); err != nil {
			return fmt.Errorf("the kustomization at %q: %s: %w", p.dir, name, err)
		}
	}
	return nil
}

func (p *planner) addBuilt(object *unstructured.Unstructured, name string, variables Variables) error {
	if len(variables.values) > 0 {
		result, err := variables.apply(object)
		if err != nil {
			return fmt.Errorf("postBuild: %w", err)
		}
		if result.undefined != nil && len(p.out.warnings) < maxUndefinedWarnings {
			warning := name + " uses a variable that is not defined, which was replaced with an empty string"
			// In a Secret or a decrypted value, what looks like the name of a variable may be part of a password.
			_, variable, found := strings.Cut(result.undefined.Error(), ": ")
			isDecrypted := slices.ContainsFunc(p.out.decryption.values, func(value string) bool {
				return strings.Contains(value, "${"+strings.Trim(variable, `"`))
			})
			if found && object.GetKind() != "Secret" && !isDecrypted {
				warning += ": " + variable
			}
			p.out.warnings = append(p.out.warnings, warning)
		}
		p.out.decryption.values = append(p.out.decryption.values, variables.secretsIn(object, result.Used)...)
		object = result.Object
	}
	if p.content.Compatibility == core.CompatibilityFlux {
		if err := checkObject(object.Object); err != nil {
			return err
		}
		if err := translateFluxSettings(object); err != nil {
			return err
		}
	}
	return p.out.add(object.Object)
}

// takeObjects removes the objects from index first on and returns them, so that the caller can change them and add them again.
func (c *collector) takeObjects(first int) [][]byte {
	taken := c.objects[first:]
	c.objects = slices.Clone(c.objects[:first])
	for _, object := range taken {
		c.size -= int64(len(object))
	}
	return taken
}
