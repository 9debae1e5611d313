package typeerror

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

type sample struct {
	Timeout    *metav1.Duration   `json:"timeout,omitempty"`
	At         metav1.Time        `json:"at"`
	Data       []byte             `json:"data"`
	Containers []corev1.Container `json:"containers"`
}

const wantDuration = "must be a duration with the units h, m, s or ms, such as 30s, 5m or 1h30m"

func messages(found []InvalidValue) (all []string) {
	for _, value := range found {
		all = append(all, value.FieldError().Error())
	}
	return all
}

func TestInvalidValues(t *testing.T) {
	for name, test := range map[string]struct {
		document string
		want     []string
	}{
		"valid values, nulls and unknown fields": {document: `{timeout: 5m, at: null, other: 5min, containers: [{resources: {limits: {cpu: 0.5}}}]}`},
		"other values of the wrong type":         {document: `{containers: {a: {resources: {limits: {cpu: x}}}}}`},
		"a duration with an unknown unit":        {`timeout: 5min`, []string{`timeout: Invalid value: "5min": ` + wantDuration}},
		"a duration without a unit":              {`timeout: 300`, []string{`timeout: Invalid value: 300: ` + wantDuration}},
		"a long value is not quoted":             {`timeout: ` + strings.Repeat("x", 100), []string{`timeout: Invalid value: ` + wantDuration}},
		"each value is listed, and data is not quoted": {`{at: today, data: "pass word"}`, []string{
			`at: Invalid value: "today": must be a time such as 2006-01-02T15:04:05Z`, `data: Invalid value: must be base64 text`,
		}},
		"a quantity in a map in a list": {`containers: [{}, {resources: {limits: {memory: 1GB}}}]`, []string{
			`containers[1].resources.limits[memory]: Invalid value: "1GB": must be a quantity such as 2, 500m or 128Mi`,
		}},
		"an int-or-string in an inlined struct": {`containers: [{livenessProbe: {httpGet: {port: true}}}]`, []string{
			`containers[0].livenessProbe.httpGet.port: Invalid value: true: must be a 32-bit integer or a string`,
		}},
	} {
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(test.document), &document), name)
		assert.Equal(t, test.want, messages(InvalidValues(document, reflect.TypeFor[*sample]())), name)
	}
}

func TestCheckAtFollowsAJSONPointer(t *testing.T) {
	var search Search
	for _, pointer := range []string{"/containers/0/resources/limits/example.com~1gpu", "/unknown/timeout", "/containers/0/name/x", ""} {
		search.CheckAt(pointer, "many", reflect.TypeFor[sample]())
	}
	require.Len(t, search.Found, 1)
	assert.Equal(t, "containers[0].resources.limits[example.com/gpu]", search.Found[0].Path.String())
}

func TestEveryTypeOfTheAPIThatParsesItsValueHasAFormat(t *testing.T) {
	// These types accept any JSON.
	seen := map[reflect.Type]bool{reflect.TypeFor[runtime.RawExtension](): true, reflect.TypeFor[metav1.FieldsV1](): true}
	var visit func(reflect.Type)
	visit = func(goType reflect.Type) {
		if seen[goType] || formats[goType] != "" {
			return
		}
		seen[goType] = true
		assert.False(t, reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()), "add %s to formats", goType)
		switch goType.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(goType.Elem())
		case reflect.Struct:
			for field := range goType.Fields() {
				visit(field.Type)
			}
		}
	}
	for _, version := range []schema.GroupVersion{core.SchemeGroupVersion, source.SchemeGroupVersion, extensions.SchemeGroupVersion, pullup.SchemeGroupVersion} {
		for _, goType := range scheme.Scheme.KnownTypes(version) {
			if strings.Contains(goType.PkgPath(), "convoy") {
				visit(goType)
			}
		}
	}
	assert.True(t, seen[reflect.TypeFor[corev1.Probe]()])
}
