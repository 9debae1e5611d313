package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestRedact(t *testing.T) {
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
		err := Redact(apierrors.NewBadRequest(message), secret)
		require.EqualError(t, err, want)
		assert.True(t, apierrors.IsBadRequest(err))
	}
}
