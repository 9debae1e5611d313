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

func TestProtobufIsSupportedOnlyForReadsAndStatusUpdates(t *testing.T) {
	a := newApp(t)
	config := rest.CopyConfig(a.Config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
	releases := clientset.NewForConfigOrDie(config).CoreV1alpha1().Releases(a.Namespace)
	checkUnsupported := func(_ any, err error) {
		t.Helper()
		assert.True(t, apierrors.IsUnsupportedMediaType(err), "%v", err)
		assert.ErrorContains(t, err, "accepted media types include: application/json, application/yaml")
	}
	checkUnsupported(releases.Create(t.Context(), manualRelease(a, preSync("migrate")), metav1.CreateOptions{}))

	want := createIdle(a, preSync("migrate"))
	read, err := releases.Get(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.JSONEq(t, toJSON(want), toJSON(read))

	checkUnsupported(releases.Update(t.Context(), read, metav1.UpdateOptions{}))
	checkUnsupported(releases.UpdateLifecycle(t.Context(), a.Name, read, metav1.UpdateOptions{}))
	written, err := releases.UpdateStatus(t.Context(), read, metav1.UpdateOptions{FieldManager: "tester"})
	require.NoError(t, err)
	assert.Equal(t, read.ResourceVersion, written.ResourceVersion, "the update changes nothing, so the resourceVersion must stay the same")

	get := a.Convoy.CoreV1alpha1().RESTClient().Get().Namespace(a.Namespace).Resource("releases")
	require.NoError(t, get.SetHeader("Content-Type", runtime.ContentTypeProtobuf).Do(t.Context()).Error(), "a read has no body, so its Content-Type must be ignored")
	require.NoError(t, releases.Delete(t.Context(), a.Name, metav1.DeleteOptions{}), "DeleteOptions is a Kubernetes type, so it may be sent as protobuf")
}

// A client may prefer protobuf for Kubernetes' built-in types, although its version of convoy's types does not support protobuf.
func TestAClientThatAcceptsBothProtobufAndJSONGetsJSON(t *testing.T) {
	a := newApp(t)
	createIdle(a, preSync("migrate"))
	const protobuf, metadata = runtime.ContentTypeProtobuf, ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	for accept, want := range map[string]string{
		protobuf + ", */*":                        runtime.ContentTypeJSON,
		protobuf + ",application/json;q=0.1":      runtime.ContentTypeJSON,
		protobuf:                                  protobuf,
		protobuf + metadata + ",application/json": protobuf,
	} {
		var got string
		result := a.Convoy.CoreV1alpha1().RESTClient().Get().Namespace(a.Namespace).Resource("releases").Name(a.Name).SetHeader("Accept", accept).Do(t.Context())
		require.NoError(t, result.ContentType(&got).Error())
		assert.Equal(t, want, got, accept)
	}
}
