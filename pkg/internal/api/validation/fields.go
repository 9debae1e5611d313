// Package validation validates the objects of convoy's API. Each function returns all errors that it finds, not only the first,
// and each error has the path of the invalid field.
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

func required(value string, fldPath *field.Path) field.ErrorList {
	if value == "" {
		return field.ErrorList{field.Required(fldPath, "")}
	}
	return nil
}

func maxLength(value string, limit int, fldPath *field.Path) field.ErrorList {
	if len(value) > limit {
		return field.ErrorList{field.TooLong(fldPath, "", limit)}
	}
	return nil
}

func oneOf[T ~string](value T, fldPath *field.Path, allowed ...T) field.ErrorList {
	if value == "" {
		return required("", fldPath)
	}
	return optionalOneOf(value, fldPath, allowed...)
}

func optionalOneOf[T ~string](value T, fldPath *field.Path, allowed ...T) field.ErrorList {
	if value != "" && !slices.Contains(allowed, value) {
		return field.ErrorList{field.NotSupported(fldPath, value, allowed)}
	}
	return nil
}

// unionMember validates one member of a union. The member must be set if and only if the union's type is memberType.
func unionMember[T ~string](isSet bool, fldPath *field.Path, unionType, memberType T) field.ErrorList {
	switch {
	case !isSet && unionType == memberType:
		return field.ErrorList{field.Required(fldPath, "must be set when type is "+string(memberType))}
	case isSet && unionType != memberType:
		return field.ErrorList{field.Forbidden(fldPath, "may be set only when type is "+string(memberType))}
	}
	return nil
}

func positive(duration *metav1.Duration, fldPath *field.Path) field.ErrorList {
	if duration != nil && duration.Duration <= 0 {
		return field.ErrorList{field.Invalid(fldPath, duration.Duration.String(), "must be positive")}
	}
	return nil
}

func atLeast(value *int32, minimum int32, fldPath *field.Path) field.ErrorList {
	if value != nil && *value < minimum {
		return field.ErrorList{field.Invalid(fldPath, *value, fmt.Sprintf("must be at least %d", minimum))}
	}
	return nil
}

func optionalName(name string, fldPath *field.Path, check apivalidation.ValidateNameFunc) field.ErrorList {
	if name == "" {
		return nil
	}
	var errs field.ErrorList
	for _, message := range check(name, false) {
		errs = append(errs, field.Invalid(fldPath, name, message))
	}
	return errs
}

func optionalNamespace(name string, fldPath *field.Path) field.ErrorList {
	return optionalName(name, fldPath, apivalidation.ValidateNamespaceName)
}

// localReference validates the name and namespace in a reference. The namespace must be empty or ownNamespace, which is the
// namespace of the object that contains the reference.
func localReference(name, namespace, ownNamespace string, fldPath *field.Path) field.ErrorList {
	errs := append(required(name, fldPath.Child("name")), optionalName(name, fldPath.Child("name"), apivalidation.NameIsDNSSubdomain)...)
	if namespace != "" && namespace != ownNamespace {
		errs = append(errs, field.Invalid(fldPath.Child("namespace"), namespace,
			fmt.Sprintf("must be empty or %q: references to other namespaces are not allowed", ownNamespace)))
	}
	return errs
}

// pathInSource validates a path that is relative to the root of a source.
func pathInSource(name string, fldPath *field.Path) field.ErrorList {
	if clean := path.Clean(name); path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") {
		return field.ErrorList{field.Invalid(fldPath, name, "must be a relative path that stays inside the source")}
	}
	return nil
}
