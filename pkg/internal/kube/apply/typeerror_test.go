package apply

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// internalError returns the API server's response for a plain Go error, which is what server-side apply returns for a wrong type.
func internalError(message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: message}}
}

// applyError runs the API server's code for server-side apply, so that these tests fail if Kubernetes changes its messages.
func applyError(t *testing.T, obj *unstructured.Unstructured) *apierrors.StatusError {
	t.Helper()
	kind, kinds := obj.GroupVersionKind(), scheme.Scheme
	manager, err := managedfields.NewDefaultFieldManager(applyconfigurations.NewTypeConverter(kinds), kinds, kinds, kinds, kind, kind.GroupVersion(), "", nil)
	require.NoError(t, err)
	live, err := kinds.New(kind)
	require.NoError(t, err)
	live.GetObjectKind().SetGroupVersionKind(kind)
	_, err = manager.Apply(live, obj.DeepCopy(), FieldManager, true)
	require.Error(t, err)
	return internalError(err.Error())
}

// createError decodes an object as the API server does for a create.
func createError(t *testing.T, obj *unstructured.Unstructured) *apierrors.StatusError {
	t.Helper()
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(rendered(t, obj).JSON, nil, nil)
	require.Error(t, err)
	return apierrors.NewBadRequest(fmt.Sprintf(`%[1]s in version "v1" cannot be handled as a %[1]s: %v`, obj.GetKind(), err))
}

func podWith(container string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {containers: [{name: log}, {name: app, " + container + "}]}}"
}

func secretWith(fields string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: web}, " + fields + "}"
}

const (
	addQuotes    = " (put the value in quotes)"
	removeQuotes = " (remove the quotes)"
)

func TestTypeErrorsOfAnApply(t *testing.T) {
	const app = `spec.containers[name="app"].`
	for name, test := range map[string]struct{ manifest, want string }{
		"a number as an environment variable": {
			podWith("env: [{name: A, value: a}, {name: B, value: 5}]"),
			app + `env[name="B"].value must be a string, but is a number` + addQuotes,
		},
		"a boolean as a label whose key has dots": {
			"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {example: a, example.com/on: true}}}}}",
			"spec.template.metadata.labels.example.com/on must be a string, but is a boolean" + addQuotes,
		},
		"a decimal number in a ConfigMap": {
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {version: 1.5}}",
			"data.version must be a string, but is a number" + addQuotes,
		},
		"a number in a list":            {podWith("args: [a, 5]"), app + "args[1] must be a string, but is a number" + addQuotes},
		"a number as the key of a list": {podWith("env: [{name: 5}]"), app + "env[name=5].name must be a string, but is a number" + addQuotes},
		"a number in a set": {
			"{apiVersion: v1, kind: Pod, metadata: {name: web, finalizers: [a, 5]}}",
			"metadata.finalizers[=5] must be a string, but is a number" + addQuotes,
		},
		"a key with brackets, commas and quotes": {
			podWith(`env: [{name: a, value: 1x}, {name: 'a],b="', value: 5}]`),
			app + `env[name="a],b=\""].value must be a string, but is a number` + addQuotes,
		},
		"a quoted number in an item with a defaulted key": {
			podWith("ports: [{containerPort: 81}, {containerPort: '80'}]"),
			app + `ports[containerPort="80",protocol="TCP"].containerPort must be a number, but is a string` + removeQuotes,
		},
		"a word as a number":                 {podWith("livenessProbe: {periodSeconds: 10s}"), app + `livenessProbe.periodSeconds must be a number, but is a string`},
		"a quoted boolean":                   {podWith("tty: 'true'"), app + `tty must be a boolean, but is a string` + removeQuotes},
		"a map as a string":                  {podWith("image: {tag: a}"), app + "image must be a string, but is a map"},
		"a map as a list":                    {podWith("env: {A: b}"), app + "env must be a list, but is a map"},
		"a string as a list":                 {podWith("args: serve"), app + `args must be a list, but is a string`},
		"a list as a map":                    {podWith("resources: [a]"), app + "resources must be a map, but is a list"},
		"a string as an item that has a key": {podWith("env: [A=b]"), app + `env[0] must be a map, but is a string`},
		"a list as a quantity": {
			podWith("resources: {limits: {cpu: [1]}}"), app + "resources.limits.cpu must be a string or a number, but is a list",
		},
		"a long string is truncated": {
			podWith("args: " + strings.Repeat("x", 100)), app + `args must be a list, but is a string`,
		},
		"a line of a string is not read as another error": {
			podWith(`args: "a\n  .b"`), app + `args must be a list, but is a string`,
		},
		"several errors are sorted, and those of other kinds are kept": {
			podWith("workingDir: 2, image: 1, env: [{name: A}, {name: A}]"),
			app + `env: duplicate entries for key [name="A"]; ` + app + "image must be a string, but is a number" + addQuotes + "; " +
				app + "workingDir must be a string, but is a number" + addQuotes,
		},
		"a decimal number as an integer": {
			podWith("ports: [{containerPort: 80}, {containerPort: 1.5}]"),
			"spec.containers[1].ports[1].containerPort must be a 32-bit integer, but is a number",
		},
		"a boolean as a port": {
			podWith("livenessProbe: {httpGet: {port: true}}"),
			"spec.containers[1].livenessProbe.httpGet.port must be a 32-bit integer or a string",
		},
		"a number in a Secret is not shown": {secretWith("stringData: {pin: 123}"), "stringData.pin must be a string, but is a number" + addQuotes},
		"a string in a Secret is not shown": {secretWith(`data: "abc\n  .def"`), "data must be a map, but is a string"},
		"a key of a Secret that contains a value is not shown": {
			secretWith("stringData: {'password:letmein': [a]}"), "stringData.*** must be a string, but is a list",
		},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.manifest)
			cause := applyError(t, obj)
			err := SanitizeError(cause, obj)
			require.EqualError(t, err, test.want)
			assert.ErrorIs(t, err, cause)
		})
	}
}

func TestTypeErrorsOfACreate(t *testing.T) {
	const app = "spec.containers[1]."
	for name, test := range map[string]struct{ manifest, want string }{
		"a number as an environment variable": {
			podWith("env: [{name: A, value: a}, {name: B, value: 5}]"), app + "env[1].value must be a string, but is a number" + addQuotes,
		},
		"a boolean as a label": {
			"{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {a: b, example.com/on: true}}}",
			"metadata.labels.example.com/on must be a string, but is a boolean" + addQuotes,
		},
		"a number in a list": {podWith("args: [a, 5]"), app + "args[1] must be a string, but is a number" + addQuotes},
		"a map in a list":    {podWith("args: [{a: b}]"), app + "args[0] must be a string, but is a map"},
		"a map as a list":    {podWith("env: {A: {value: b}}"), app + "env must be a list, but is a map"},
		"a quoted boolean":   {podWith("tty: 'true'"), app + `tty must be a boolean, but is a string` + removeQuotes},
		"a quoted number": {
			podWith("securityContext: {runAsUser: '0'}"), app + `securityContext.runAsUser must be an integer, but is a string` + removeQuotes,
		},
		"an integer that is too large": {
			podWith("ports: [{containerPort: 80}, {containerPort: 99999999999}]"),
			app + "ports[1].containerPort must be a 32-bit integer, but is a number",
		},
		"a field of an embedded Go struct": {
			podWith("livenessProbe: {httpGet: {path: 1}}"), app + "livenessProbe.httpGet.path must be a string, but is a number" + addQuotes,
		},
		"a field with a named Go type":      {podWith("env: [A=b]"), app + `env[0] has the wrong type: it cannot be a string`},
		"a number in a Secret is not shown": {secretWith("data: {pin: 123}"), "data.pin must be a string, but is a number" + addQuotes},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.manifest)
			err := SanitizeError(createError(t, obj), obj)
			require.EqualError(t, err, test.want)
			assert.True(t, apierrors.IsBadRequest(err))
		})
	}
}

func TestTypeErrorsThatCannotBeFoundInTheManifest(t *testing.T) {
	const object = "(shop/web; example.com/v1, Kind=Widget)"
	widget := "{apiVersion: example.com/v1, kind: Widget, metadata: {name: web}, spec: {size: true}}"
	for name, test := range map[string]struct{ message, want string }{
		"the live object has the wrong value": {
			"failed to create typed live object " + object + ": .spec.size: expected string, got &value.valueUnstructured{Value:5}",
			"the live object does not match its schema: spec.size must be a string",
		},
		"a kind that is not built in cannot be converted": {
			"failed to convert new object " + object + " to proper version: unable to convert unstructured object to " +
				"example.com/v1, Kind=Widget: cannot convert float64 to int32",
			"a field has a value of the wrong type, such as a decimal number in place of an integer",
		},
		"a webhook cannot decode the object": {
			`admission webhook "a.example.com" denied the request: json: cannot unmarshal number into Go struct field Part.spec.parts.id of type string`,
			`admission webhook "a.example.com" denied the request: spec.parts.id must be a string, but is a number` + addQuotes,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.EqualError(t, SanitizeError(internalError(test.message), parse(t, widget)), test.want)
		})
	}
}

func TestOtherErrorsAreNotRewrittenAsTypeErrors(t *testing.T) {
	pod := parse(t, podWith("colour: red"))
	for name, err := range map[string]error{
		"no error":         nil,
		"an unknown field": applyError(t, pod),
		"an error that is not from the API server": errors.New("json: cannot unmarshal number into Go struct field Pod.spec of type v1.PodSpec"),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, err, SanitizeError(err, pod))
		})
	}
}

func TestADryRunNamesTheObjectWithTheTypeError(t *testing.T) {
	pod := parse(t, podWith("env: [{name: A, value: 5}]"))
	server := &fakeServer{kind: pod.GroupVersionKind(), applyErrs: []*apierrors.StatusError{applyError(t, pod)}}
	_, err := newApplier(t, server, core.SyncOptions{}).DryRun(t.Context(), rendered(t, pod))
	assert.EqualError(t, err, `Pod shop/web: spec.containers[name="app"].env[name="A"].value must be a string, but is a number`+addQuotes)
}
