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

// ValidateTrigger validates a Trigger's spec, and checks that its templates can be parsed. As in Pullup, the spec may be
// completely empty.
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
		fldPath := specPath.Child("webhookNamespaces").Index(i)
		errs = slices.Concat(errs, required(namespace, fldPath), optionalNamespace(namespace, fldPath))
	}
	return errs
}

// WarningsForTrigger returns a warning if the Trigger's schema is invalid. This is not an error because Pullup accepts such a Trigger,
// and manifests written for Pullup must be accepted too.
func WarningsForTrigger(trigger *pullup.Trigger) []string {
	return schemaWarnings(trigger.Spec.Schema)
}

func schemaWarnings(schema *runtime.RawExtension) []string {
	if err := triggerevent.CheckSchema(schema); err != nil {
		return []string{text.Truncate("spec.schema is invalid, so every event will be rejected: " + strings.Join(strings.Fields(err.Error()), " "))}
	}
	return nil
}

func validateTriggerPatches(patches []pullup.TriggerPatch) (errs field.ErrorList) {
	for i := range patches {
		patch, fldPath := &patches[i], specPath.Child("patches").Index(i)
		errs = slices.Concat(errs, required(patch.APIVersion, fldPath.Child("apiVersion")), required(patch.Kind, fldPath.Child("kind")))
		if patch.Merge != nil && !bytes.HasPrefix(patch.Merge.Raw, []byte("{")) {
			errs = append(errs, field.Invalid(fldPath.Child("merge"), field.OmitValueType{}, "must be an object"))
		}
		for j, operation := range patch.JSONPatch {
			errs = append(errs, validateTriggerOperation(operation, fldPath.Child("jsonPatch").Index(j))...)
		}
		texts, values := triggerevent.Templates(patch, fldPath)
		for _, part := range texts {
			errs = append(errs, expr.CheckAll(*part.Value, part.Path)...)
		}
		for _, part := range values {
			errs = append(errs, expr.CheckJSON(part.Value.Raw, part.Path)...)
		}
	}
	return errs
}

func validateTriggerOperation(operation pullup.JSONPatchOperation, fldPath *field.Path) field.ErrorList {
	pointer := func(value, name string) field.ErrorList {
		if value != "" && value[0] != '/' {
			return field.ErrorList{field.Invalid(fldPath.Child(name), value, "must be a JSON pointer that starts with /, such as /spec/replicas")}
		}
		return nil
	}
	errs := slices.Concat(
		oneOf(operation.Op, fldPath.Child("op"), "add", "remove", "replace", "copy", "move", "test"),
		required(operation.Path, fldPath.Child("path")), pointer(operation.Path, "path"), pointer(operation.From, "from"))
	if operation.Op == "copy" || operation.Op == "move" {
		errs = append(errs, required(operation.From, fldPath.Child("from"))...)
	}
	return errs
}

// ValidateResourceTemplate validates a ResourceTemplate's spec.
func ValidateResourceTemplate(template *pullup.ResourceTemplate) field.ErrorList {
	errs := validateTriggerPatches(template.Spec.Patches)
	if ref, fldPath := template.Spec.TriggerRef, specPath.Child("triggerRef"); ref != nil {
		errs = slices.Concat(errs,
			oneOf(ref.APIVersion, fldPath.Child("apiVersion"), pullup.SchemeGroupVersion.String()),
			oneOf(ref.Kind, fldPath.Child("kind"), "Trigger"),
			localReference(ref.Name, ref.Namespace, template.Namespace, fldPath))
	}
	if _, err := expr.DecodeJSON(triggerevent.Raw(template.Spec.Data.Event)); err != nil {
		errs = append(errs, field.Invalid(specPath.Child("data", "event"), field.OmitValueType{}, err.Error()))
	}
	return errs
}

// ValidateResourceTemplateUpdate rejects a change of the ResourceTemplate's Trigger, because the objects would then be managed by
// the ServiceAccount of another Trigger.
func ValidateResourceTemplateUpdate(template, old *pullup.ResourceTemplate) field.ErrorList {
	if old.Spec.TriggerRef == nil {
		return nil
	}
	return apivalidation.ValidateImmutableField(triggerevent.TriggerName(template), triggerevent.TriggerName(old), specPath.Child("triggerRef", "name"))
}
