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

// handlerChain builds the standard chain, with convoy's filters on either side. refusal is nil for a server that may serve its store.
func handlerChain(refusal error) func(http.Handler, *genericserver.Config) http.Handler {
	return func(api http.Handler, config *genericserver.Config) http.Handler {
		api = withOptionalSyncBody(protobufAsLastChoice(protobufForStatusOnly(api, config)))
		if refusal != nil {
			api = refuseObjects(api, refusal, config)
		}
		return onceProxyIsKnown(genericserver.DefaultBuildHandlerChain(api, config), config)
	}
}

// refuseObjects answers every request for objects with an error that neither the garbage collector nor a controller takes for
// "not found". Discovery goes on working, so that the APIServices stay available and the error reaches the caller.
func refuseObjects(next http.Handler, refusal error, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, ok := request.RequestInfoFrom(r.Context()); ok && !info.IsResourceRequest {
			next.ServeHTTP(w, r)
			return
		}
		responsewriters.ErrorNegotiated(refusal, config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

// onceProxyIsKnown has callers with a certificate try again until the CA of the host's proxy is loaded, which happens
// only after serving has begun. Until then each would be taken for anonymous, and a 403 is a final answer.
func onceProxyIsKnown(next http.Handler, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := checkProxyIsKnown(config)
		if err == nil || r.TLS == nil || len(r.TLS.PeerCertificates) == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		responsewriters.ErrorNegotiated(apierrors.NewServiceUnavailable(err.Error()), config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

func checkProxyIsKnown(config *genericserver.Config) error {
	if proxy := config.Authentication.RequestHeaderConfig; proxy != nil {
		if _, loaded := proxy.CAContentProvider.VerifyOptions(); !loaded {
			return errors.New("convoy's API server has yet to load the host's request-header CA")
		}
	}
	return nil
}

// withOptionalSyncBody reads an empty post to releases/sync as an empty SyncRequest.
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
