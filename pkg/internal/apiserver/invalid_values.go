package apiserver

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"

	publicscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/util/typeerror"
)

// withPathsOfInvalidValues names the field if a request fails because a value such as a duration cannot be parsed. Kubernetes'
// libraries report only the parser's error, and in another form for each kind of request. So this filter searches the body of a failed
// request, and replaces the response with an ordinary validation error.
func withPathsOfInvalidValues(next http.Handler, serializer runtime.NegotiatedSerializer) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		info, ok := request.RequestInfoFrom(r.Context())
		sendsObject := r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch
		if !ok || !sendsObject || r.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
			next.ServeHTTP(w, r)
			return
		}
		// This copies only what the next handler reads, so that handler's limit on the size applies.
		var body bytes.Buffer
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, &body), r.Body}

		writer := &replacingWriter{ResponseWriter: w, findReplacement: func() error {
			return invalidValuesError(info, r.Header.Get("Content-Type"), body.Bytes())
		}}
		next.ServeHTTP(responsewriter.WrapForHTTP1Or2(writer), r)
		if writer.replacement != nil {
			w.Header().Del("Content-Encoding")
			responsewriters.ErrorNegotiated(writer.replacement, serializer, schema.GroupVersion{Version: "v1"}, w, r)
		}
	})
}

// replacingWriter discards an error response if findReplacement returns a better error.
type replacingWriter struct {
	http.ResponseWriter
	findReplacement func() error
	replacement     error
}

func (w *replacingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *replacingWriter) WriteHeader(code int) {
	// These are the codes for a body that cannot be decoded: in a create or an update, in a patch, and in a server-side apply.
	if code == http.StatusBadRequest || code == http.StatusUnprocessableEntity || code == http.StatusInternalServerError {
		w.replacement = w.findReplacement()
	}
	if w.replacement == nil {
		w.ResponseWriter.WriteHeader(code)
	}
}

func (w *replacingWriter) Write(body []byte) (int, error) {
	if w.replacement != nil {
		return len(body), nil //nolint:nilerr // The replacement is a response, not an error of this write.
	}
	return w.ResponseWriter.Write(body)
}

// invalidValuesError returns a validation error for the values in the body of a request that cannot be parsed, or nil if it finds none.
func invalidValuesError(info *request.RequestInfo, contentType string, body []byte) error {
	kind, goType := kindOfBody(info)
	var document any
	if data, err := utilyaml.ToJSON(body); goType == nil || err != nil || utiljson.Unmarshal(data, &document) != nil {
		return nil //nolint:nilerr // The original response already says that the body is malformed.
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	search := typeerror.Search{ItemsByName: mediaType == string(types.StrategicMergePatchType)}
	if operations, ok := document.([]any); ok && mediaType == string(types.JSONPatchType) {
		for _, item := range operations {
			operation, _ := item.(map[string]any)
			if pointer, ok := operation["path"].(string); ok && (operation["op"] == "add" || operation["op"] == "replace") {
				search.CheckAt(pointer, operation["value"], goType)
			}
		}
	} else {
		search.Check(document, goType, nil)
	}
	if len(search.Found) == 0 {
		return nil
	}
	var errs field.ErrorList
	for _, value := range search.Found {
		errs = append(errs, value.FieldError())
	}
	// The URL of a create has no name.
	object, _ := document.(map[string]any)
	name, _, _ := unstructured.NestedString(object, "metadata", "name")
	return apierrors.NewInvalid(kind, cmp.Or(info.Name, name), errs)
}

// requestKinds contains the kind of each subresource that does not take the kind of its resource.
var requestKinds = map[string]string{"sync": "SyncRequest", "hookaction": "HookAction"}

// kindOfBody returns the kind of object that a request sends or patches. The type is nil if the resource is not known.
func kindOfBody(info *request.RequestInfo) (schema.GroupKind, reflect.Type) {
	version := schema.GroupVersion{Group: info.APIGroup, Version: info.APIVersion}
	known := publicscheme.Scheme.KnownTypes(version)
	for kind := range known {
		if resource, _ := meta.UnsafeGuessKindToResource(version.WithKind(kind)); resource.Resource == info.Resource {
			kind = cmp.Or(requestKinds[info.Subresource], kind)
			return version.WithKind(kind).GroupKind(), known[kind]
		}
	}
	return schema.GroupKind{}, nil
}
