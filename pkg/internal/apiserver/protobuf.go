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

// protobufAsLastChoice returns convoy's types as protobuf only to a client that accepts nothing else. Many programs prefer
// protobuf in a configuration that all their clients share, but were built with a version of convoy's Go types that cannot decode
// protobuf.
func protobufAsLastChoice(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if others := otherThanProtobuf(r.Header.Get("Accept")); others != "" {
			r.Header.Set("Accept", others)
		}
		next.ServeHTTP(w, r)
	})
}

// otherThanProtobuf removes protobuf from an Accept header. It keeps the entries that ask for a conversion to one of Kubernetes'
// own types, such as "as=PartialObjectMetadata".
func otherThanProtobuf(accept string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(accept, ","), func(choice string) bool {
		return strings.Contains(choice, runtime.ContentTypeProtobuf) && !strings.Contains(choice, "as=")
	}), ",")
}

// protobufForStatusOnly rejects a protobuf request body except for releases/status, which is the controllers' most frequent
// write. Protobuf can contain values that cannot be encoded as JSON, such as Helm values that are not valid JSON or a five-digit
// year. One such object would make JSON list requests fail for all users.
func protobufForStatusOnly(next http.Handler, config *genericserver.Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Parse Content-Type exactly as k8s.io/apiserver does. If the header is invalid, the next handler reports the error.
		format, err := negotiation.NegotiateInputSerializer(r, false, config.Serializer)
		info, _ := request.RequestInfoFrom(r.Context())
		sendsObject := r.Method == http.MethodPost || r.Method == http.MethodPut
		if !sendsObject || err != nil || format.MediaType != runtime.ContentTypeProtobuf || info.Resource == "releases" && info.Subresource == "status" {
			next.ServeHTTP(w, r)
			return
		}
		unsupported := negotiation.NewUnsupportedMediaTypeError([]string{runtime.ContentTypeJSON, runtime.ContentTypeYAML})
		responsewriters.ErrorNegotiated(unsupported, config.Serializer, schema.GroupVersion{Version: "v1"}, w, r)
	})
}

// withoutProtobuf removes protobuf from the media types of a group, because only the core group's types support it. If the other
// groups offered protobuf, the namespace controller would request it, get a 406, and leave every deleted namespace terminating.
type withoutProtobuf struct {
	runtime.NegotiatedSerializer
}

func (s withoutProtobuf) SupportedMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(s.NegotiatedSerializer.SupportedMediaTypes()), func(info runtime.SerializerInfo) bool {
		return info.MediaType == runtime.ContentTypeProtobuf
	})
}
