package apiserver

import (
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericserver "k8s.io/apiserver/pkg/server"
)

// protobufAsLastChoice answers with convoy's types in protobuf only to a client that accepts nothing else. Many programs
// prefer protobuf in one configuration for all their clients, and have been built with types of convoy's that cannot decode it.
func protobufAsLastChoice(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if others := otherThanProtobuf(r.Header.Get("Accept")); others != "" {
			r.Header.Set("Accept", others)
		}
		next.ServeHTTP(w, r)
	})
}

// otherThanProtobuf returns the rest of an Accept header. What is asked for as one of Kubernetes' own types stays.
func otherThanProtobuf(accept string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(accept, ","), func(choice string) bool {
		return strings.Contains(choice, runtime.ContentTypeProtobuf) && !strings.Contains(choice, "as=")
	}), ",")
}

// protobufForStatusOnly refuses protobuf in any write but the controllers' most frequent. It can carry what JSON cannot, such as
// Helm values that are no JSON or a year of five digits, and one such object would spoil everyone's lists.
func protobufForStatusOnly(next http.Handler, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The library's own reading of the header decides, and reports a header that it cannot read.
		format, err := negotiation.NegotiateInputSerializer(r, false, config.Serializer)
		info, _ := request.RequestInfoFrom(r.Context())
		sendsObject := r.Method == http.MethodPost || r.Method == http.MethodPut
		if !sendsObject || err != nil || format.MediaType != runtime.ContentTypeProtobuf || info.Resource == "releases" && info.Subresource == "status" {
			next.ServeHTTP(w, r)
			return
		}
		refusal := negotiation.NewUnsupportedMediaTypeError([]string{runtime.ContentTypeJSON, runtime.ContentTypeYAML})
		responsewriters.ErrorNegotiated(refusal, config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

// withoutProtobuf hides a format that only the core group has. Offered it, the namespace controller would ask for it,
// get 406, and leave every namespace terminating.
type withoutProtobuf struct {
	runtime.NegotiatedSerializer
}

func (s withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return info.MediaType == runtime.ContentTypeProtobuf
	})
}
