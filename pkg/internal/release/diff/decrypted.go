package diff

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// minLengthInKey is the length from which a decrypted value is also looked for in the keys of maps. A shorter value, such as "name"
// or "port", would hide the names of ordinary fields.
const minLengthInKey = 8

// Masker masks the data of Secrets, and the decrypted values of a render in objects of every kind. The zero value masks only Secrets.
type Masker struct {
	inValues, inKeys *text.Secrets
}

// NewMasker returns a Masker for the values that were decrypted.
func NewMasker(decrypted []string) Masker {
	long := slices.DeleteFunc(slices.Clone(decrypted), func(value string) bool { return len(value) < minLengthInKey })
	return Masker{text.NewSecrets(decrypted), text.NewSecrets(long)}
}

// Mask replaces the secret values of an object with placeholders.
func (m Masker) Mask(obj *unstructured.Unstructured) {
	m.maskObjects(obj.Object, nil)
}

func (m Masker) maskObjects(from, to map[string]any) {
	mask(from, to)
	if m.inValues == nil {
		return
	}
	// The fields that identify an object stay, because the Release's status shows them too.
	m.maskFields(asMap(from["metadata"]), asMap(to["metadata"]), "name", "namespace")
	m.maskFields(from, to, "apiVersion", "kind", "metadata")
}

// maskFields masks a field in both versions if either contains a decrypted value. The other version is then usually an earlier
// secret, or one that someone has set by hand. The whole field is masked, because the text around a value may give it away.
func (m Masker) maskFields(from, to map[string]any, except ...string) {
	var secretKeys []string
	eachKey(from, to, func(key string) {
		if slices.Contains(except, key) {
			return
		}
		if m.inKeys.AreIn(key) {
			secretKeys = append(secretKeys, key)
		}
		if m.maskWithin(from[key], to[key]) {
			maskValue(from, to, key)
		}
	})
	slices.Sort(secretKeys)
	for i, key := range secretKeys {
		for _, fields := range []map[string]any{from, to} {
			if value, found := fields[key]; found {
				delete(fields, key)
				fields[fmt.Sprintf("%s (key %d)", masked, i+1)] = value
			}
		}
	}
}

// maskWithin masks what two versions of a map or a list contain. It reports whether the caller has to mask the values themselves.
func (m Masker) maskWithin(before, after any) bool {
	if m.isDecrypted(before) || m.isDecrypted(after) {
		return true
	}
	m.maskFields(asMap(before), asMap(after))
	from, _ := before.([]any)
	to, _ := after.([]any)
	for i := range max(len(from), len(to)) {
		if !m.maskWithin(item(from, i), item(to, i)) {
			continue
		}
		switch {
		case i >= len(to):
			from[i] = masked
		case i >= len(from):
			to[i] = masked
		default:
			from[i], to[i] = placeholders(from[i], to[i])
		}
	}
	return false
}

func (m Masker) isDecrypted(value any) bool {
	switch value := value.(type) {
	case string:
		return m.inValues.AreIn(value)
	case int64:
		return m.inValues.AreIn(strconv.FormatInt(value, 10))
	case float64:
		return m.inValues.AreIn(strconv.FormatFloat(value, 'f', -1, 64))
	}
	return false
}
