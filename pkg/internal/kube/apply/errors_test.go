package apply

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestTheDataOfASecretIsRedacted(t *testing.T) {
	secret := &unstructured.Unstructured{}
	require.NoError(t, secret.UnmarshalJSON([]byte(`{"apiVersion": "v1", "kind": "Secret",
		"data": {"key": "c3dvcmRmaXNo"}, "stringData": {"pin": 7, "password:letmein": null, "lines": "two\nlines", "nested": {"deep": "hunter2"}}}`)))
	for message, want := range map[string]string{
		"policy: swordfish is too weak":              "policy: *** is too weak",
		"data[password:letmein]: Invalid value":      "data[***]: Invalid value",
		"denied: c3dvcmRmaXNo":                       "denied: ***",
		`bad value "two\nlines"`:                     `bad value "***"`,
		"denied: aHVudGVyMg==":                       "denied: ***",
		".stringData.pin: expected string, got &{7}": ".stringData.pin: expected string",
	} {
		err := SanitizeError(apierrors.NewBadRequest(message), secret)
		require.EqualError(t, err, want)
		assert.True(t, apierrors.IsBadRequest(err))
	}
}

func TestWrapError(t *testing.T) {
	const immutable = "field is immutable"
	template := map[string]any{"args": strings.Repeat("x", 300)}
	templatePath := specPath.Child("template")
	for name, test := range map[string]struct {
		manifest string
		err      error
		want     string
	}{
		"the object is named": {
			podWith(""), apierrors.NewBadRequest("no"), "Pod shop/web: no",
		},
		"a cluster-scoped object has no namespace": {
			"{apiVersion: v1, kind: Namespace, metadata: {name: web}}", errors.New("no"), "Namespace web: no",
		},
		"a short value is kept": {
			podWith(""), invalid("Pod", field.Invalid(templatePath, map[string]string{"a": "b"}, immutable)),
			`Pod shop/web: Pod "web" is invalid: spec.template: Invalid value: {"a":"b"}: field is immutable`,
		},
		"a large map is removed": {
			podWith(""), invalid("Pod", field.Invalid(templatePath, template, immutable)),
			`Pod shop/web: Pod "web" is invalid: spec.template: field is immutable`,
		},
		"a large Go value, which older versions print, is removed": {
			podWith(""), invalid("Pod", field.Invalid(templatePath, field.OmitValueType{}, "core.PodTemplateSpec{"+strings.Repeat("x", 300)+"}: "+immutable)),
			`Pod shop/web: Pod "web" is invalid: spec.template: field is immutable`,
		},
		"an error between two large values is kept": {
			podWith(""),
			invalid("Pod", field.Invalid(templatePath, template, immutable), field.Required(specPath, ""), field.Invalid(specPath, []any{template}, immutable)),
			`Pod shop/web: Pod "web" is invalid: [spec.template: field is immutable, spec: Required value, spec: field is immutable]`,
		},
		"the data of a Secret is redacted": {
			secretWith("data: {key: c3dvcmRmaXNo}"), invalid("Secret", field.Invalid(field.NewPath("data"), "swordfish", "too weak")),
			`Secret shop/web: Secret "web" is invalid: data: Invalid value: "***": too weak`,
		},
		"the data of a ConfigMap is not redacted": {
			"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web}, data: {key: swordfish}}",
			apierrors.NewBadRequest("expected cod, got swordfish"), "ConfigMap shop/web: expected cod, got swordfish",
		},
	} {
		t.Run(name, func(t *testing.T) {
			obj := parse(t, test.manifest)
			err := (&objectWriter{ref: manifest.RefOf(obj), desired: obj}).wrapError(test.err)
			require.EqualError(t, err, test.want)
			assert.ErrorIs(t, err, test.err)
		})
	}
}
