package unserved

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestOnlyA404ThatNamesAnObjectIsNotFound(t *testing.T) {
	encode := func(mediaType string, err *apierrors.StatusError) []byte {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
		var body bytes.Buffer
		require.NoError(t, scheme.Codecs.EncoderForVersion(info.Serializer, schema.GroupVersion{Version: "v1"}).Encode(&err.ErrStatus, &body))
		return body.Bytes()
	}
	release := "/apis/" + core.SchemeGroupVersion.String() + "/namespaces/shop/releases/app"
	named := apierrors.NewNotFound(core.Resource("releases"), "app")
	unnamed := apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)

	for name, test := range map[string]struct {
		path         string
		body         []byte
		wantNotFound bool
	}{
		"a deleted Release":                    {release, encode(runtime.ContentTypeJSON, named), true},
		"a deleted Release, in protobuf":       {release, encode(runtime.ContentTypeProtobuf, named), true},
		"a plain-text 404 from the aggregator": {release, []byte("404 page not found\n"), false},
		"a Status from the aggregator":         {release, encode(runtime.ContentTypeJSON, unnamed), false},
		"a host whose URL has a path":          {"/k8s/clusters/local" + release, []byte("404 page not found\n"), false},
		"an API that is not in the list":       {"/apis/example.com/v1/widgets", []byte("404 page not found\n"), true},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusNotFound)
				_, _ = w.Write(test.body)
			}))
			defer server.Close()
			config := &rest.Config{Host: server.URL, WrapTransport: AsUnavailable(ConvoyAPIs...)}
			config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
			client, err := rest.UnversionedRESTClientFor(config)
			require.NoError(t, err)

			err = client.Put().AbsPath(test.path).Do(t.Context()).Error()
			assert.Equal(t, test.wantNotFound, apierrors.IsNotFound(err), err)
			assert.Equal(t, !test.wantNotFound, apierrors.IsServiceUnavailable(err), err)
		})
	}
}
