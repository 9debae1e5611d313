// Package derived finds the texts that a render has computed from decrypted values, such as a password in upper case.
//
// Masking goes by value, and no list of encodings covers what a template can do. So the Release is rendered a second time, with
// a stand-in for each decrypted value. Whatever only the real render contains depends on those values, and is masked like them.
package derived

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// longWord matches the parts of a line that a message or a log may quote without the rest of the line.
var longWord = regexp.MustCompile(`[\pL\pN]{8,}`)

// Search returns what a render has computed from its decrypted values, and the number of values for which that is unknown. again
// repeats the render with the given stand-ins, by value. It returns nil if that render fails.
//
// A chart may reject a stand-in, for example that of an encrypted version number. The values are then tried in smaller groups, so
// that such a value does not keep the others from being followed.
func Search(render *manifest.Render, again func(standIns map[string]string) *manifest.Render) (found []string, unknown int) {
	all, original := sets.New[string](), textsOf(render)
	for groups := [][]string{render.Decrypted}; len(groups) > 0; groups = groups[1:] {
		group, standIns := groups[0], map[string]string{}
		for _, value := range group {
			standIns[value] = StandIn(value)
		}
		switch other := again(standIns); {
		case other != nil:
			known := text.NewSecrets(slices.AppendSeq(slices.Clone(render.Decrypted), maps.Values(standIns)))
			all.Insert(original.notIn(textsOf(other), known)...)
		case len(group) > 1:
			groups = append(groups, group[:len(group)/2], group[len(group)/2:])
		default:
			unknown++
		}
	}
	return render.NotInNames(sets.List(all)), unknown
}

// texts are the strings and numbers in a render, and the keys of its maps. Their places are left out, because a stand-in can change
// the name of an object and the order of a list.
type texts struct {
	values, keys sets.Set[string]
}

func textsOf(render *manifest.Render) texts {
	t := texts{sets.New[string](), sets.New[string]()}
	for _, body := range engine.BodiesOf(render) {
		// This cannot fail, because the body was encoded from an object.
		object, _ := body.Decode()
		t.add(object.Object)
	}
	return t
}

func (t texts) add(value any) {
	switch value := value.(type) {
	case string:
		t.values.Insert(value)
	case int64:
		t.values.Insert(strconv.FormatInt(value, 10))
	case float64:
		t.values.Insert(strconv.FormatFloat(value, 'f', -1, 64))
	case []any:
		for _, item := range value {
			t.add(item)
		}
	case map[string]any:
		for key, item := range value {
			t.keys.Insert(key)
			t.add(item)
		}
	}
}

// notIn returns what has to be masked, besides the known values, to hide each text that the other render does not have. It returns
// single lines where it can. The other lines of a configuration file are not secret, and would be masked wherever they occur.
func (t texts) notIn(other texts, known *text.Secrets) (found []string) {
	public := sets.New[string]()
	for value := range other.values {
		for _, line := range linesOf(value) {
			public.Insert(known.Redact(line)).Insert(longWord.FindAllString(line, -1)...)
		}
	}
	for value := range t.values.Difference(other.values) {
		var parts []string
		for _, line := range linesOf(value) {
			if rest := known.Redact(line); !public.Has(rest) {
				parts = slices.Concat(parts, []string{line}, slices.DeleteFunc(longWord.FindAllString(rest, -1), public.Has))
			}
		}
		if !known.AreIn(value) && !text.NewSecrets(parts).AreIn(value) {
			parts = append(parts, value)
		}
		found = append(found, parts...)
	}
	// A key counts only if another of the same length has taken its place. Otherwise an encrypted value that turns on a block of
	// a template would make secrets of the names of ordinary fields.
	lengths := sets.New[int]()
	for key := range other.keys.Difference(t.keys) {
		lengths.Insert(len(key))
	}
	for key := range t.keys.Difference(other.keys) {
		if lengths.Has(len(key)) && !known.AreIn(key) {
			found = append(found, key)
		}
	}
	return slices.DeleteFunc(found, func(value string) bool { return value == "" || value == "true" || value == "false" })
}

// linesOf looks into base64, in which a Secret has its files.
func linesOf(value string) (lines []string) {
	if decoded, isText := decodeText(value); isText {
		value = decoded
	}
	for line := range strings.Lines(value) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}
