package apiserver

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"

	"github.com/convoy-release/convoy/pkg/internal/util/typeerror"
)

// When a field has a value of the wrong type, Kubernetes' libraries describe the problem with Go type names and Go syntax.
// They return only text, so these expressions match the text. The tests use the real libraries, and fail if the text changes.
var (
	// The field manager handles a server-side apply. It lists several errors on indented lines.
	applyError       = regexp.MustCompile(`(?s)(expected (?:string|boolean|list|map|any scalar)), got &.*?\}(\n  \.|$)`)
	applyNumberError = regexp.MustCompile(`expected numeric \(int or float\), got .*`)

	// The unstructured converter handles a strategic merge patch. Its errors quote the patch as a Go map, and name no field.
	patchAsGoMap   = regexp.MustCompile(`Invalid value: "map\[(?:[^"\\]|\\.)*\]": `)
	converterError = regexp.MustCompile(`^(?:unrecognized type: (\w+)|cannot convert \S+ to (\S+)|cannot restore (\w+) from:? \w+)$`)
)

// rewriteTypeErrors replaces the Go type names and Go syntax in an error message with the terms of JSON and YAML.
// It returns any other message unchanged.
func rewriteTypeErrors(message string) string {
	// The JSON decoder handles a create, an update, a merge patch and a JSON patch.
	message = typeerror.Replace(message, describeMismatch)
	message = applyError.ReplaceAllString(message, "$1$2")
	message = applyNumberError.ReplaceAllString(message, "expected number")

	if at := patchAsGoMap.FindStringIndex(message); at != nil {
		cause := message[at[1]:]
		if match := converterError.FindStringSubmatch(cause); match != nil {
			cause = "a field has the wrong type"
			if expected := typeerror.Name(match[1] + match[2] + match[3]); expected != "" {
				cause += ": expected " + expected
			}
		}
		message = message[:at[0]] + "Invalid value: " + cause
	}
	return message
}

func describeMismatch(mismatch typeerror.Mismatch) string {
	got := cmp.Or(mismatch.Number, mismatch.Got)
	description := "the value cannot be " + got
	if mismatch.Want != "" {
		description = "expected " + mismatch.Want + ", got " + got
	}
	if len(mismatch.Fields) == 0 {
		return description
	}
	return mismatch.Path() + ": " + description
}

// withReadableTypeErrors applies rewriteTypeErrors to the error responses of requests that send an object or a patch.
func withReadableTypeErrors(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch {
			w = responsewriter.WrapForHTTP1Or2(&typeErrorWriter{ResponseWriter: w})
		}
		next.ServeHTTP(w, r)
	})
}

// typeErrorWriter rewrites the messages of a Status in JSON, which the serializer writes in a single call.
// It does not change a successful response, or a response that is compressed or in another format.
type typeErrorWriter struct {
	http.ResponseWriter
	failed bool
}

func (w *typeErrorWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *typeErrorWriter) WriteHeader(code int) {
	w.failed = code >= http.StatusBadRequest
	w.ResponseWriter.WriteHeader(code)
}

func (w *typeErrorWriter) Write(body []byte) (int, error) {
	if !w.failed {
		return w.ResponseWriter.Write(body)
	}
	if _, err := w.ResponseWriter.Write(rewriteStatus(body)); err != nil {
		return 0, err
	}
	return len(body), nil
}

func rewriteStatus(body []byte) []byte {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil {
		return body
	}
	message := rewriteTypeErrors(status.Message)
	if message == status.Message {
		return body
	}
	status.Message = message
	if status.Details != nil {
		// For an Invalid error, kubectl prints the causes instead of the message.
		for i, cause := range status.Details.Causes {
			status.Details.Causes[i].Message = rewriteTypeErrors(cause.Message)
		}
	}
	// Encoding cannot fail, because the status was just decoded from JSON.
	rewritten, _ := json.Marshal(status)
	return append(rewritten, '\n')
}
