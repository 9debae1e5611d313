// Package validation says what is wrong with an object: every fault at once, each with its field's path.
package validation

import (
	"fmt"
	"path"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var specPath = field.NewPath("spec")

func required(value string, at *field.Path) field.ErrorList {
	if value == "" {
		return field.ErrorList{field.Required(at, "")}
	}
	return nil
}

func oneOf[T ~string](value T, at *field.Path, allowed ...T) field.ErrorList {
	if value == "" {
		return required("", at)
	}
	return optionalOneOf(value, at, allowed...)
}

func optionalOneOf[T ~string](value T, at *field.Path, allowed ...T) field.ErrorList {
	if value != "" && !slices.Contains(allowed, value) {
		return field.ErrorList{field.NotSupported(at, value, allowed)}
	}
	return nil
}

// block checks one member of a union: it must be set exactly when the type names it.
func block[T ~string](isSet bool, at *field.Path, actual, naming T) field.ErrorList {
	switch {
	case !isSet && actual == naming:
		return field.ErrorList{field.Required(at, "type is "+string(naming))}
	case isSet && actual != naming:
		return field.ErrorList{field.Forbidden(at, "may be set only when type is "+string(naming))}
	}
	return nil
}

func positive(duration *metav1.Duration, at *field.Path) field.ErrorList {
	if duration != nil && duration.Duration <= 0 {
		return field.ErrorList{field.Invalid(at, duration.Duration.String(), "must be positive")}
	}
	return nil
}

func atLeast(value *int32, least int32, at *field.Path) field.ErrorList {
	if value != nil && *value < least {
		return field.ErrorList{field.Invalid(at, *value, fmt.Sprintf("must be at least %d", least))}
	}
	return nil
}

func optionalName(name string, at *field.Path, check apivalidation.ValidateNameFunc) field.ErrorList {
	if name == "" {
		return nil
	}
	var errs field.ErrorList
	for _, problem := range check(name, false) {
		errs = append(errs, field.Invalid(at, name, problem))
	}
	return errs
}

func optionalNamespace(name string, at *field.Path) field.ErrorList {
	return optionalName(name, at, apivalidation.ValidateNamespaceName)
}

// reference checks the name and the namespace of a reference from an object in ownNamespace.
func reference(name, namespace, ownNamespace string, at *field.Path) field.ErrorList {
	errs := append(required(name, at.Child("name")), optionalName(name, at.Child("name"), apivalidation.NameIsDNSSubdomain)...)
	if namespace != "" && namespace != ownNamespace {
		errs = append(errs, field.Invalid(at.Child("namespace"), namespace, "references stay within the object's own namespace"))
	}
	return errs
}

func pathInSource(name string, at *field.Path) field.ErrorList {
	if clean := path.Clean(name); path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
		return field.ErrorList{field.Invalid(at, name, "must be relative to the source's root, and stay within it")}
	}
	return nil
}
