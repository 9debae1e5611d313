package apiserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	publicscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

func decodeError(_ *testing.T, body string) error {
	return runtime.DecodeInto(publicscheme.Codecs.UniversalDeserializer(), []byte(body), &core.Release{})
}

func serverSideApplyError(t *testing.T, body string) error {
	parser, err := typed.NewParser(`types:
- name: object
  map:
    fields:
    - {name: name, type: {scalar: string}}
    - {name: suspend, type: {scalar: boolean}}
    - {name: weight, type: {scalar: numeric}}
    - {name: args, type: {list: {elementType: {scalar: string}, elementRelationship: atomic}}}
    - {name: labels, type: {map: {elementType: {scalar: string}}}}`)
	require.NoError(t, err)
	var object map[string]any
	require.NoError(t, utiljson.Unmarshal([]byte(body), &object))
	_, err = parser.Type("object").FromUnstructured(object)
	return err
}

// strategicPatchError wraps the converter's error as the patch handler of k8s.io/apiserver does.
func strategicPatchError(t *testing.T, body string) error {
	var patch map[string]any
	require.NoError(t, utiljson.Unmarshal([]byte(body), &patch))
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(patch, &core.Release{}, true)
	require.Error(t, err)
	return field.Invalid(field.NewPath("patch"), fmt.Sprintf("%+v", patch), err.Error())
}

func TestRewriteTypeErrors(t *testing.T) {
	const wrongType = "patch: Invalid value: a field has the wrong type"
	other := func(_ *testing.T, message string) error { return errors.New(message) }
	for name, c := range map[string]struct {
		library     func(*testing.T, string) error
		input, want string
	}{
		"a string for a boolean": {decodeError, `{"spec": {"suspend": "yes"}}`, "spec.suspend: expected a boolean, got a string"},
		"a number for a label":   {decodeError, `{"metadata": {"labels": {"a": 1}}}`, "metadata.labels: expected a string, got a number"},
		"an object for a list":   {decodeError, `{"lifecycle": {"preSync": {}}}`, "lifecycle.preSync: expected a list, got a map"},
		"a list for a map":       {decodeError, `{"metadata": {"labels": []}}`, "metadata.labels: expected a map, got a list"},
		"a string for a struct":  {decodeError, `{"spec": {"clusterRef": "local"}}`, "spec.clusterRef: the value cannot be a string"},
		"a fraction for an integer": {
			decodeError, `{"lifecycle": {"preSync": [{"weight": 1.5}]}}`, "lifecycle.preSync.weight: expected a 32-bit integer, got 1.5",
		},
		"a number for a duration": {
			decodeError, `{"spec": {"syncPolicy": {"interval": 5}}}`, "spec.syncPolicy.interval: expected a string, got a number",
		},
		"a field of an embedded struct": {
			decodeError, `{"spec": {"source": {"gitRepository": {"name": true}}}}`,
			"spec.source.gitRepository.name: expected a string, got a boolean",
		},

		"applying a number for a string":  {serverSideApplyError, `{"name": 1}`, ".name: expected string"},
		"applying a string for a boolean": {serverSideApplyError, `{"suspend": "yes"}`, ".suspend: expected boolean"},
		"applying an object for a number": {serverSideApplyError, `{"weight": {}}`, ".weight: expected number"},
		"applying a list for a map":       {serverSideApplyError, `{"labels": ["a"]}`, ".labels: expected map"},
		"applying two lines for a list":   {serverSideApplyError, `{"args": "a}\nb"}`, ".args: expected list"},
		"applying several wrong values": {
			serverSideApplyError, `{"args": [1, {"a": 2}]}`, "errors:\n  .args[0]: expected string\n  .args[1]: expected string",
		},

		"patching a string for a boolean": {strategicPatchError, `{"spec": {"suspend": "\"]"}}`, wrongType + ": expected a boolean"},
		"patching a string for a struct":  {strategicPatchError, `{"spec": {"clusterRef": "local"}}`, wrongType + ": expected a map"},
		"patching an object for a list":   {strategicPatchError, `{"mutations": {}}`, wrongType + ": expected a list"},
		"patching a number for a string":  {strategicPatchError, `{"spec": {"targetNamespace": 1}}`, wrongType + ": expected a string"},
		"patching an unknown field": {
			strategicPatchError, `{"spec": {"pause": true}}`, `patch: Invalid value: strict decoding error: unknown field "spec.pause"`,
		},

		"a similar message is unchanged": {other, "name: expected string, got int", "name: expected string, got int"},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.library(t, c.input)
			require.Error(t, err)
			assert.Equal(t, c.want, rewriteTypeErrors(err.Error()))
		})
	}
}

func TestOnlyTypeErrorsInResponsesAreRewritten(t *testing.T) {
	original := decodeError(t, `{"spec": {"suspend": "yes"}}`).Error()
	status := func(detail string) *metav1.Status {
		errs := field.ErrorList{field.Invalid(field.NewPath("patch"), "{}", detail)}
		return responsewriters.ErrorToAPIStatus(apierrors.NewInvalid(schema.GroupKind{}, "", errs))
	}
	for name, c := range map[string]struct {
		method     string
		code       int
		wantDetail string
	}{
		"a failed patch is rewritten":     {http.MethodPatch, http.StatusUnprocessableEntity, "spec.suspend: expected a boolean, got a string"},
		"a successful patch is unchanged": {http.MethodPatch, http.StatusOK, original},
		"a failed read is unchanged":      {http.MethodGet, http.StatusInternalServerError, original},
	} {
		t.Run(name, func(t *testing.T) {
			response := httptest.NewRecorder()
			withReadableTypeErrors(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				encoder := publicscheme.Codecs.LegacyCodec(schema.GroupVersion{Version: "v1"})
				responsewriters.SerializeObject(runtime.ContentTypeJSON, encoder, w, r, c.code, status(original))
			})).ServeHTTP(response, httptest.NewRequest(c.method, "/", nil))

			var got metav1.Status
			require.NoError(t, json.Unmarshal(response.Body.Bytes(), &got))
			assert.Equal(t, c.code, response.Code)
			assert.Equal(t, status(c.wantDetail), &got)
		})
	}
}

func TestATypeErrorInTheDefaultHealthRulesNamesNoGoType(t *testing.T) {
	file := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(file, []byte("rules: none"), 0o600))

	_, err := readDefaultRuleSet(file)

	assert.ErrorContains(t, err, "rules: expected a list, got a string")
}
