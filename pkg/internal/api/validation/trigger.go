package validation

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ValidateTrigger checks a Trigger's spec, and parses its templates. As in Pullup, it may have no spec at all.
func ValidateTrigger(trigger *pullup.Trigger) field.ErrorList {
	spec := &trigger.Spec
	if reflect.ValueOf(*spec).IsZero() {
		return nil
	}
	errs := slices.Concat(
		required(spec.ResourceName, specPath.Child("resourceName")),
		expr.CheckAll(spec.ResourceName, specPath.Child("resourceName")),
		validateTriggerPatches(spec.Patches),
		optionalName(spec.ServiceAccountName, specPath.Child("serviceAccountName"), apivalidation.ValidateServiceAccountName),
		positive(spec.TTL, specPath.Child("ttl")),
		atLeast(spec.MaxCount, 1, specPath.Child("maxCount")))
	for i, namespace := range spec.WebhookNamespaces {
		at := specPath.Child("webhookNamespaces").Index(i)
		errs = slices.Concat(errs, required(namespace, at), optionalNamespace(namespace, at))
	}
	return errs
}

// WarnOfTrigger tells of a broken schema. Pullup stores such a Trigger, and so its manifest has to apply.
func WarnOfTrigger(trigger *pullup.Trigger) []string {
	return warnOfSchema(trigger.Spec.Schema)
}

func warnOfSchema(schema *runtime.RawExtension) []string {
	if err := triggerevent.CheckSchema(schema); err != nil {
		return []string{text.Clip("spec.schema is invalid, so every event will be refused: " + strings.Join(strings.Fields(err.Error()), " "))}
	}
	return nil
}

func validateTriggerPatches(patches []pullup.TriggerPatch) (errs field.ErrorList) {
	for i := range patches {
		patch, at := &patches[i], specPath.Child("patches").Index(i)
		errs = slices.Concat(errs, required(patch.APIVersion, at.Child("apiVersion")), required(patch.Kind, at.Child("kind")))
		if patch.Merge != nil && !bytes.HasPrefix(patch.Merge.Raw, []byte("{")) {
			errs = append(errs, field.Invalid(at.Child("merge"), field.OmitValueType{}, "must be an object"))
		}
		for j, operation := range patch.JSONPatch {
			errs = append(errs, validateTriggerOperation(operation, at.Child("jsonPatch").Index(j))...)
		}
		texts, values := triggerevent.Templates(patch, at)
		for _, part := range texts {
			errs = append(errs, expr.CheckAll(*part.Value, part.At)...)
		}
		for _, part := range values {
			errs = append(errs, expr.CheckJSON(part.Value.Raw, part.At)...)
		}
	}
	return errs
}

func validateTriggerOperation(operation pullup.JSONPatchOperation, at *field.Path) field.ErrorList {
	pointer := func(value, name string) field.ErrorList {
		if value != "" && value[0] != '/' {
			return field.ErrorList{field.Invalid(at.Child(name), value, "must be a JSON pointer, which begins with /")}
		}
		return nil
	}
	errs := slices.Concat(
		oneOf(operation.Op, at.Child("op"), "add", "remove", "replace", "copy", "move", "test"),
		required(operation.Path, at.Child("path")), pointer(operation.Path, "path"), pointer(operation.From, "from"))
	if operation.Op == "copy" || operation.Op == "move" {
		errs = append(errs, required(operation.From, at.Child("from"))...)
	}
	return errs
}

// ValidateResourceTemplate checks a ResourceTemplate's spec.
func ValidateResourceTemplate(template *pullup.ResourceTemplate) field.ErrorList {
	errs := validateTriggerPatches(template.Spec.Patches)
	if ref, at := template.Spec.TriggerRef, specPath.Child("triggerRef"); ref != nil {
		errs = slices.Concat(errs,
			oneOf(ref.APIVersion, at.Child("apiVersion"), pullup.SchemeGroupVersion.String()),
			oneOf(ref.Kind, at.Child("kind"), "Trigger"),
			reference(ref.Name, ref.Namespace, template.Namespace, at))
	}
	if _, err := expr.DecodeJSON(triggerevent.Raw(template.Spec.Data.Event)); err != nil {
		errs = append(errs, field.Invalid(specPath.Child("data", "event"), field.OmitValueType{}, err.Error()))
	}
	return errs
}

// ValidateResourceTemplateUpdate keeps a set's objects from passing to another identity.
func ValidateResourceTemplateUpdate(template, old *pullup.ResourceTemplate) field.ErrorList {
	if old.Spec.TriggerRef == nil {
		return nil
	}
	return apivalidation.ValidateImmutableField(triggerevent.TriggerOf(template), triggerevent.TriggerOf(old), specPath.Child("triggerRef", "name"))
}
