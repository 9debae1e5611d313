package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/convoy-release/convoy/pkg/generated/clientset"
)

func TestProtobufServesForReadsAndTheStatusAlone(t *testing.T) {
	a := newApp(t)
	config := rest.CopyConfig(a.Config)
	config.ContentType = runtime.ContentTypeProtobuf
	releases := clientset.NewForConfigOrDie(config).CoreV1alpha1().Releases(a.Namespace)
	isRefused := func(_ any, err error) {
		t.Helper()
		assert.True(t, apierrors.IsUnsupportedMediaType(err), "%v", err)
		assert.ErrorContains(t, err, "accepted media types include: application/json, application/yaml")
	}
	isRefused(releases.Create(t.Context(), manual(a, preSync("migrate")), metav1.CreateOptions{}))

	want := createAtRest(a, preSync("migrate"))
	read, err := releases.Get(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.JSONEq(t, toJSON(want), toJSON(read))

	isRefused(releases.Update(t.Context(), read, metav1.UpdateOptions{}))
	isRefused(releases.UpdateLifecycle(t.Context(), a.Name, read, metav1.UpdateOptions{}))
	written, err := releases.UpdateStatus(t.Context(), read, metav1.UpdateOptions{FieldManager: "tester"})
	require.NoError(t, err)
	assert.Equal(t, read.ResourceVersion, written.ResourceVersion, "nothing has changed")
}
