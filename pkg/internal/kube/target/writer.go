package target

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// writer is a dynamic client whose Apply preserves all characters in strings. See escapeForYAML.
type writer struct{ dynamic.ResourceInterface }

func (w writer) Apply(ctx context.Context, name string, obj *unstructured.Unstructured, options metav1.ApplyOptions, subresources ...string) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	return w.Patch(ctx, name, types.ApplyPatchType, escapeForYAML(body), options.ToPatchOptions(), subresources...)
}

// escapeForYAML escapes the characters that JSON allows unescaped but YAML does not. The API server parses an apply patch as
// YAML, which treats U+0085 as a line break and rejects the other characters.
func escapeForYAML(body []byte) []byte {
	var escaped []byte
	var done int
	for i, r := range string(body) {
		if r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff {
			escaped = fmt.Appendf(append(escaped, body[done:i]...), `\u%04x`, r)
			done = i + len(string(r))
		}
	}
	if escaped == nil {
		return body
	}
	return append(escaped, body[done:]...)
}
