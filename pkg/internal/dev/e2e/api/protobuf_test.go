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
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf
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

	get := a.Convoy.CoreV1alpha1().RESTClient().Get().Namespace(a.Namespace).Resource("releases")
	require.NoError(t, get.SetHeader("Content-Type", runtime.ContentTypeProtobuf).Do(t.Context()).Error(), "a read has no body")
	require.NoError(t, releases.Delete(t.Context(), a.Name, metav1.DeleteOptions{}), "the options are Kubernetes' own type")
}

// A program whose types of convoy's have no protobuf may still prefer it, for the sake of Kubernetes' own.
func TestAClientThatAlsoAcceptsJSONGetsIt(t *testing.T) {
	a := newApp(t)
	createAtRest(a, preSync("migrate"))
	const protobuf, metadata = runtime.ContentTypeProtobuf, ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	for accept, want := range map[string]string{
		protobuf + ", */*":                        runtime.ContentTypeJSON,
		protobuf + ",application/json;q=0.1":      runtime.ContentTypeJSON,
		protobuf:                                  protobuf,
		protobuf + metadata + ",application/json": protobuf,
	} {
		var got string
		answer := a.Convoy.CoreV1alpha1().RESTClient().Get().Namespace(a.Namespace).Resource("releases").Name(a.Name).SetHeader("Accept", accept).Do(t.Context())
		require.NoError(t, answer.ContentType(&got).Error())
		assert.Equal(t, want, got, accept)
	}
}
