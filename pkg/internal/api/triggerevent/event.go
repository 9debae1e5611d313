// Package triggerevent evaluates a webhook event for a Trigger: whether the event is valid, and which ResourceTemplate name and
// patches it produces. The webhook receiver, the API server and the trigger controller must all get the same result, so they
// share this package. It does no I/O.
package triggerevent

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// CauseMaxCount is the status cause with which the API server rejects a ResourceTemplate that would exceed its Trigger's
// maxCount.
const CauseMaxCount metav1.CauseType = "MaxCountReached"

var specPath = field.NewPath("spec")

// InputError describes one problem with an event or a webhook request.
type InputError struct {
	Description string `json:"description"`
	// Field is the path of the invalid value, such as a/0/b. It is empty if the error is about the event as a whole.
	Field string `json:"field,omitempty"`
}

// InputErrors is an error that is safe to return to the sender of the event. Other errors must not be returned to the sender,
// because they may quote a template.
type InputErrors []InputError

func (e InputErrors) Error() string {
	var lines []string
	for _, err := range e {
		lines = append(lines, strings.TrimPrefix(err.Field+": "+err.Description, ": "))
	}
	return text.List(lines)
}

// Raw returns the JSON of a free-form field, or nil if the field is not set.
func Raw(value *runtime.RawExtension) []byte {
	if value == nil {
		return nil
	}
	return value.Raw
}

// IsValidAction reports whether the action is create, update, apply or delete.
func IsValidAction(action pullup.Action) bool {
	return action == pullup.ActionCreate || action == pullup.ActionUpdate || action == pullup.ActionApply || action == pullup.ActionDelete
}

// Action returns the action for an event: the result of the webhook's action template, or defaultAction if there is no template.
func Action(webhook pullup.WebhookSpec, event []byte, defaultAction pullup.Action) (pullup.Action, error) {
	if webhook.Action == "" {
		return defaultAction, nil
	}
	value, err := expr.DecodeJSON(event)
	if err != nil {
		return "", err
	}
	action, err := expr.NewDocument(map[string]any{"event": value, "action": string(defaultAction)}).Text(webhook.Action, specPath.Child("action"))
	if err == nil && !IsValidAction(pullup.Action(action)) {
		err = InputErrors{{Description: "Invalid action"}}
	}
	return pullup.Action(action), err
}

// Transform returns the event that a Trigger receives: the expanded transform, or the original event if transform is nil.
func Transform(transform *runtime.RawExtension, trigger *pullup.Trigger, event []byte) ([]byte, error) {
	if transform == nil {
		return event, nil
	}
	document, err := newDocument(event, trigger, nil)
	if err != nil {
		return nil, err
	}
	return document.JSON(transform.Raw, field.NewPath("transform"))
}

// Admit validates an event against the Trigger's schema, and returns the name of the ResourceTemplate for the event.
func Admit(trigger *pullup.Trigger, event []byte) (string, error) {
	if err := Validate(trigger.Spec.Schema, event); err != nil {
		return "", err
	}
	document, err := newDocument(event, trigger, nil)
	if err != nil {
		return "", err
	}
	name, err := document.Text(trigger.Spec.ResourceName, specPath.Child("resourceName"))
	if err != nil {
		return "", err
	}
	if messages := validation.IsDNS1123Subdomain(name); len(messages) > 0 {
		return "", InputErrors{{Description: fmt.Sprintf("Invalid resource name %q: %s", text.TruncateTo(name, 300), messages[0])}}
	}
	return name, nil
}

// Patches returns the patches to apply for a ResourceTemplate, with their templates expanded. The trigger is nil if the
// ResourceTemplate has no Trigger.
func Patches(template *pullup.ResourceTemplate, trigger *pullup.Trigger) ([]pullup.TriggerPatch, error) {
	document, err := newDocument(Raw(template.Spec.Data.Event), trigger, template)
	if err != nil {
		return nil, err
	}
	unexpanded := template.Spec.Patches
	if !UsesOwnPatches(template, trigger) {
		unexpanded = trigger.Spec.Patches
	}
	patches := make([]pullup.TriggerPatch, len(unexpanded))
	for i := range unexpanded {
		unexpanded[i].DeepCopyInto(&patches[i])
		fldPath := specPath.Child("patches").Index(i)
		texts, values := Templates(&patches[i], fldPath)
		for _, templateField := range texts {
			if *templateField.Value, err = document.Text(*templateField.Value, templateField.Path); err != nil {
				return nil, err
			}
		}
		for _, templateField := range values {
			if templateField.Value.Raw, err = document.Quoting(releaseTemplatePaths(&patches[i], fldPath)...).JSON(templateField.Value.Raw, templateField.Path); err != nil {
				return nil, err
			}
		}
	}
	return patches, nil
}

// releaseTemplatePaths returns the paths in a patch that end up in a Release's lifecycle or mutations. convoy expands the strings
// in those fields a second time, so text from the event, such as the title of a pull request, must be quoted there to prevent it
// from being run as a template.
func releaseTemplatePaths(patch *pullup.TriggerPatch, fldPath *field.Path) (paths []*field.Path) {
	if patch.APIVersion != core.SchemeGroupVersion.String() || patch.Kind != "Release" {
		return nil
	}
	for _, name := range []string{"lifecycle", "mutations"} {
		paths = append(paths, fldPath.Child("merge", name))
		for i, operation := range patch.JSONPatch {
			if strings.HasPrefix(operation.Path, "/"+name) {
				paths = append(paths, fldPath.Child("jsonPatch").Index(i))
			}
		}
	}
	return paths
}

// TemplateField is a field of a patch that may contain templates.
type TemplateField[T any] struct {
	Value *T
	Path  *field.Path
}

// Templates returns the string fields and the JSON fields of a patch that may contain templates.
func Templates(patch *pullup.TriggerPatch, fldPath *field.Path) (texts []TemplateField[string], values []TemplateField[runtime.RawExtension]) {
	texts = []TemplateField[string]{
		{&patch.APIVersion, fldPath.Child("apiVersion")}, {&patch.Kind, fldPath.Child("kind")},
		{&patch.SourceName, fldPath.Child("sourceName")}, {&patch.TargetName, fldPath.Child("targetName")},
	}
	if patch.Merge != nil {
		values = append(values, TemplateField[runtime.RawExtension]{patch.Merge, fldPath.Child("merge")})
	}
	for i, operation := range patch.JSONPatch {
		if operation.Value != nil {
			values = append(values, TemplateField[runtime.RawExtension]{operation.Value, fldPath.Child("jsonPatch").Index(i).Child("value")})
		}
	}
	return texts, values
}

// newDocument returns a Document with the template variables event, trigger and resource. It omits the variable for an object
// that is nil.
func newDocument(event []byte, trigger *pullup.Trigger, template *pullup.ResourceTemplate) (expr.Document, error) {
	variables := map[string]any{}
	var eventErr, triggerErr, templateErr error
	variables["event"], eventErr = expr.DecodeJSON(event)
	if trigger != nil {
		variables["trigger"], triggerErr = toTemplateVariable(trigger, "Trigger")
	}
	if template != nil {
		variables["resource"], templateErr = toTemplateVariable(template, "ResourceTemplate")
	}
	return expr.NewDocument(variables), errors.Join(eventErr, triggerErr, templateErr)
}

// toTemplateVariable converts an object to the value of a template variable. It omits the fields that change with every write,
// because a template that reads them would cause an endless loop of updates.
func toTemplateVariable(obj runtime.Object, kind string) (map[string]any, error) {
	raw, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	value, err := expr.DecodeJSON(raw)
	if err != nil {
		return nil, err
	}
	fields := value.(map[string]any)
	fields["apiVersion"], fields["kind"] = pullup.SchemeGroupVersion.String(), kind
	delete(fields, "status")
	unstructured.RemoveNestedField(fields, "metadata", "resourceVersion")
	unstructured.RemoveNestedField(fields, "metadata", "managedFields")
	unstructured.RemoveNestedField(fields, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return fields, nil
}

// TriggerName returns the name of a ResourceTemplate's Trigger, or "" if it has none.
func TriggerName(template *pullup.ResourceTemplate) string {
	if template.Spec.TriggerRef == nil {
		return ""
	}
	return template.Spec.TriggerRef.Name
}

// HasOwnPatches reports whether the author of a ResourceTemplate supplied its patches, instead of copying them from a Trigger.
// When the patches are a copy, triggerRef has a namespace, as it does in Pullup.
func HasOwnPatches(template *pullup.ResourceTemplate) bool {
	ref := template.Spec.TriggerRef
	return ref == nil || ref.Namespace == "" && len(template.Spec.Patches) > 0
}

// UsesOwnPatches reports whether the patches in the ResourceTemplate are applied instead of the Trigger's. That is the case if
// there is no Trigger, or if the ResourceTemplate has its own patches and the Trigger has no spec. In both cases, the patches are
// applied as the ServiceAccount convoy-deployer.
func UsesOwnPatches(template *pullup.ResourceTemplate, trigger *pullup.Trigger) bool {
	return trigger == nil || trigger.Spec.ResourceName == "" && HasOwnPatches(template)
}
