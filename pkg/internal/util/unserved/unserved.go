// Package unserved lets a client distinguish an API that is not being served from an object that does not exist.
//
// While an APIService is missing, kube-apiserver responds with 404 to every request for that API group. A client reports the
// response as NotFound. A controller would then wrongly conclude that a Release was deleted, or that its revision was lost.
package unserved

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/transport"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// maxStatusBytes limits how much of the body of a 404 response is read.
const maxStatusBytes = 1 << 20

// ConvoyAPIs are the APIs that every installation of convoy serves.
var ConvoyAPIs = []schema.GroupVersion{core.SchemeGroupVersion, source.SchemeGroupVersion, extensions.SchemeGroupVersion}

// AsUnavailable returns a transport wrapper that turns a 404 response from one of the given APIs into a ServiceUnavailable
// error. A 404 response that names the missing object is passed on unchanged.
func AsUnavailable(apis ...schema.GroupVersion) transport.WrapperFunc {
	return func(next http.RoundTripper) http.RoundTripper { return roundTripper{apis: apis, next: next} }
}

type roundTripper struct {
	apis []schema.GroupVersion
	next http.RoundTripper
}

var _ utilnet.RoundTripperWrapper = roundTripper{}

func (r roundTripper) WrappedRoundTripper() http.RoundTripper { return r.next }

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusNotFound {
		return response, err
	}
	i := slices.IndexFunc(r.apis, func(api schema.GroupVersion) bool {
		return strings.Contains(request.URL.Path+"/", "/apis/"+api.String()+"/")
	})
	if i < 0 {
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	if err != nil {
		return nil, err
	}
	if !namesAnObject(body) {
		api := r.apis[i]
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("the API %s is not being served; check it with \"kubectl describe apiservice %s.%s\"", api, api.Version, api.Group))
	}
	named := *response
	named.Body = io.NopCloser(bytes.NewReader(body))
	return &named, nil
}

func namesAnObject(body []byte) bool {
	var status metav1.Status
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &status)
	return err == nil && status.Details != nil && status.Details.Name != ""
}
