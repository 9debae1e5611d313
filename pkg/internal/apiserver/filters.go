package apiserver

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericserver "k8s.io/apiserver/pkg/server"
)

// handlerChain wraps the API handler in convoy's filters and the standard handler chain. awaitingRestoreErr is nil if the server
// may serve its store.
func handlerChain(awaitingRestoreErr error) func(http.Handler, *genericserver.Config) http.Handler {
	return func(api http.Handler, config *genericserver.Config) http.Handler {
		api = withPathsOfInvalidValues(withReadableTypeErrors(api), config.Serializer)
		api = withOptionalSyncBody(protobufAsLastChoice(protobufForStatusOnly(api, config)))
		if awaitingRestoreErr != nil {
			api = rejectResourceRequests(api, awaitingRestoreErr, config)
		}
		return withRequestHeaderCACheck(genericserver.DefaultBuildHandlerChain(api, config), config)
	}
}

// rejectResourceRequests responds to every resource request with an error that the garbage collector and the controllers cannot
// mistake for "not found". Discovery keeps working, so that the APIServices stay available and the error reaches the client.
func rejectResourceRequests(next http.Handler, awaitingRestoreErr error, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, ok := request.RequestInfoFrom(r.Context()); ok && !info.IsResourceRequest {
			next.ServeHTTP(w, r)
			return
		}
		responsewriters.ErrorNegotiated(awaitingRestoreErr, config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

// withRequestHeaderCACheck tells clients that present a certificate to retry until the host cluster's request-header CA is
// loaded. That CA authenticates kube-apiserver's proxy, and it is loaded only after the server has started to serve. Until then
// such clients would be treated as anonymous and get a 403, which they do not retry.
func withRequestHeaderCACheck(next http.Handler, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := checkRequestHeaderCALoaded(config)
		if err == nil || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		responsewriters.ErrorNegotiated(apierrors.NewServiceUnavailable(err.Error()), config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

func checkRequestHeaderCALoaded(config *genericserver.Config) error {
	if proxy := config.Authentication.RequestHeaderConfig; proxy != nil {
		if _, loaded := proxy.CAContentProvider.VerifyOptions(); !loaded {
			return errors.New("convoy's API server has not loaded the host cluster's request-header CA yet; try again")
		}
	}
	return nil
}

// withOptionalSyncBody treats a POST to releases/sync without a body as an empty SyncRequest.
func withOptionalSyncBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, ok := request.RequestInfoFrom(r.Context()); ok && info.Verb == "create" && info.Subresource == "sync" {
			body := bufio.NewReader(r.Body)
			r.Body = io.NopCloser(body)
			if _, err := body.Peek(1); errors.Is(err, io.EOF) {
				r.Body = io.NopCloser(strings.NewReader("{}"))
				r.Header.Set("Content-Type", runtime.ContentTypeJSON)
			}
		}
		next.ServeHTTP(w, r)
	})
}
