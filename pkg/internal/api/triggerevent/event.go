// Package triggerevent says what a Trigger makes of an event: whether it is valid, and which name and patches it gives.
// The receiver, the API server and the controller must agree on that. It does no I/O.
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

// CauseMaxCount is in the API server's refusal of a ResourceTemplate for which its Trigger has no room.
const CauseMaxCount metav1.CauseType = "MaxCountReached"

var specPath = field.NewPath("spec")

// Fault is one thing that is wrong with an event.
type Fault struct {
	Description string `json:"description"`
	// Field is the way to the value, as in a/0/b, or empty for the whole event.
	Field string `json:"field,omitempty"`
}

// Faults are an error that is for the event's sender to read. Any other error may quote a template, and is not.
type Faults []Fault

func (f Faults) Error() string {
	var lines []string
	for _, fault := range f {
		lines = append(lines, strings.TrimPrefix(fault.Field+": "+fault.Description, ": "))
	}
	return text.List(lines)
}

// Raw returns the JSON of a free-form field, which may be absent.
func Raw(value *runtime.RawExtension) []byte {
	if value == nil {
		return nil
	}
	return value.Raw
}

// IsAction is true of the four actions.
func IsAction(action pullup.Action) bool {
	return action == pullup.ActionCreate || action == pullup.ActionUpdate || action == pullup.ActionApply || action == pullup.ActionDelete
}

// Action returns what a webhook does with an event.
func Action(webhook pullup.WebhookSpec, event []byte, usual pullup.Action) (pullup.Action, error) {
	if webhook.Action == "" {
		return usual, nil
	}
	value, err := expr.DecodeJSON(event)
	if err != nil {
		return "", err
	}
	action, err := expr.NewDocument(map[string]any{"event": value, "action": string(usual)}).Text(webhook.Action, specPath.Child("action"))
	if err == nil && !IsAction(pullup.Action(action)) {
		err = Faults{{Description: "Invalid action"}}
	}
	return pullup.Action(action), err
}

// Transform returns the event that a Trigger is given.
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

// Admit holds an event to a Trigger's schema, and returns the name of its ResourceTemplate.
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
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return "", Faults{{Description: fmt.Sprintf("Invalid resource name %q: %s", text.ClipTo(name, 300), problems[0])}}
	}
	return name, nil
}

// Patches returns the patches of a ResourceTemplate with their templates expanded. The Trigger is nil if it has none.
func Patches(template *pullup.ResourceTemplate, trigger *pullup.Trigger) ([]pullup.TriggerPatch, error) {
	document, err := newDocument(Raw(template.Spec.Data.Event), trigger, template)
	if err != nil {
		return nil, err
	}
	written := template.Spec.Patches
	if !KeepsOwnPatches(template, trigger) {
		written = trigger.Spec.Patches
	}
	patches := make([]pullup.TriggerPatch, len(written))
	for i := range written {
		written[i].DeepCopyInto(&patches[i])
		at := specPath.Child("patches").Index(i)
		texts, values := Templates(&patches[i], at)
		for _, part := range texts {
			if *part.Value, err = document.Text(*part.Value, part.At); err != nil {
				return nil, err
			}
		}
		for _, part := range values {
			if part.Value.Raw, err = document.Quoting(expandedAgain(&patches[i], at)...).JSON(part.Value.Raw, part.At); err != nil {
				return nil, err
			}
		}
	}
	return patches, nil
}

// expandedAgain returns the parts of a patch that become a Release's own templates, where a title must stay text too.
func expandedAgain(patch *pullup.TriggerPatch, at *field.Path) (paths []*field.Path) {
	if patch.APIVersion != core.SchemeGroupVersion.String() || patch.Kind != "Release" {
		return nil
	}
	for _, name := range []string{"lifecycle", "mutations"} {
		paths = append(paths, at.Child("merge", name))
		for i, operation := range patch.JSONPatch {
			if strings.HasPrefix(operation.Path, "/"+name) {
				paths = append(paths, at.Child("jsonPatch").Index(i))
			}
		}
	}
	return paths
}

// Part is a field that may hold templates.
type Part[T any] struct {
	Value *T
	At    *field.Path
}

// Templates returns the fields of a patch that may hold templates.
func Templates(patch *pullup.TriggerPatch, at *field.Path) (texts []Part[string], values []Part[runtime.RawExtension]) {
	texts = []Part[string]{
		{&patch.APIVersion, at.Child("apiVersion")}, {&patch.Kind, at.Child("kind")},
		{&patch.SourceName, at.Child("sourceName")}, {&patch.TargetName, at.Child("targetName")},
	}
	if patch.Merge != nil {
		values = append(values, Part[runtime.RawExtension]{patch.Merge, at.Child("merge")})
	}
	for i, operation := range patch.JSONPatch {
		if operation.Value != nil {
			values = append(values, Part[runtime.RawExtension]{operation.Value, at.Child("jsonPatch").Index(i).Child("value")})
		}
	}
	return texts, values
}

// newDocument leaves out the variable for an object that is nil.
func newDocument(event []byte, trigger *pullup.Trigger, template *pullup.ResourceTemplate) (expr.Document, error) {
	variables := map[string]any{}
	var eventErr, triggerErr, templateErr error
	variables["event"], eventErr = expr.DecodeJSON(event)
	if trigger != nil {
		variables["trigger"], triggerErr = variable(trigger, "Trigger")
	}
	if template != nil {
		variables["resource"], templateErr = variable(template, "ResourceTemplate")
	}
	return expr.NewDocument(variables), errors.Join(eventErr, triggerErr, templateErr)
}

// variable leaves out what changes with each write, or a template that read it would never come to rest.
func variable(obj runtime.Object, kind string) (map[string]any, error) {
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

// TriggerOf returns the name of a ResourceTemplate's Trigger, or "" if it has none.
func TriggerOf(template *pullup.ResourceTemplate) string {
	if template.Spec.TriggerRef == nil {
		return ""
	}
	return template.Spec.TriggerRef.Name
}

// ClaimsOwnPatches is true of a ResourceTemplate whose patches are its writer's. With a copy of a Trigger's,
// triggerRef names a namespace, here as in Pullup.
func ClaimsOwnPatches(template *pullup.ResourceTemplate) bool {
	ref := template.Spec.TriggerRef
	return ref == nil || ref.Namespace == "" && len(template.Spec.Patches) > 0
}

// KeepsOwnPatches is true if those are applied, as there is no Trigger, or one with no spec. Either way, the deployer applies them.
func KeepsOwnPatches(template *pullup.ResourceTemplate, trigger *pullup.Trigger) bool {
	return trigger == nil || trigger.Spec.ResourceName == "" && ClaimsOwnPatches(template)
}
