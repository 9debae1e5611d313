package renderer

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// countingReader finds every object.
type countingReader struct {
	client.Reader
	gets int
}

func (r *countingReader) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	r.gets++
	return nil
}

func TestARestrictedJobCanReadOnlyConfigMaps(t *testing.T) {
	all := &countingReader{}
	reader, key := configMapsOnly{all}, client.ObjectKey{Name: "a"}
	require.ErrorIs(t, reader.Get(t.Context(), key, &corev1.Secret{}), errRestricted)
	require.ErrorIs(t, reader.Get(t.Context(), key, &unstructured.Unstructured{}), errRestricted)
	require.ErrorIs(t, reader.List(t.Context(), &corev1.SecretList{}), errRestricted)
	require.NoError(t, reader.Get(t.Context(), key, &corev1.ConfigMap{}))
	assert.Equal(t, 1, all.gets)
}
