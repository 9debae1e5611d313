package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// indexedValues is a layer of values together with its index in the Release. The parent uses the index to find the ConfigMap,
// Secret or repository that the layer refers to.
type indexedValues struct {
	core.HelmValues
	index int
}

func indexValues(layers []core.HelmValues) []indexedValues {
	indexed := make([]indexedValues, len(layers))
	for i, layer := range layers {
		indexed[i] = indexedValues{layer, i}
	}
	return indexed
}

// valuesPath identifies a values file. If repository is the zero value, the file is in the chart's own source.
type valuesPath struct {
	repository core.GitSource
	name       string
}

// valuesReader reads the text of each layer of values.
type valuesReader struct {
	*planner
	chartSource source
	// named contains the files that a layer lists by name. Such a file is merged at the position of that layer, even if a glob in
	// another layer also matches it. read contains the files that have already been added.
	named, read sets.Set[valuesPath]
	layers      []valuesLayer
	// external contains the layers whose text is neither in the Release nor in the chart's source.
	external []valuesLayer
}

func (p *planner) planValues(chartSource source) error {
	r := &valuesReader{planner: p, chartSource: chartSource, named: sets.New[valuesPath](), read: sets.New[valuesPath]()}
	p.content.Helm.Values = nil
	for _, layer := range p.values {
		r.expand(layer.HelmValues)
		p.content.Helm.Values = append(p.content.Helm.Values, layer.HelmValues)
	}
	for _, layer := range p.values {
		if err := r.add(layer); err != nil {
			return err
		}
	}
	if values := p.content.Helm.ValuesObject; values != nil {
		r.append(valuesLayer{Label: "valuesObject", Form: formJSON, Text: values.Raw}, false)
	}
	// The layers in r.external stay encrypted, so the digest does not depend on the secret values.
	for i, layer := range r.layers {
		r.layers[i].Text = p.out.decryption.open(layer.Label, layer.Text)
	}
	p.result.RenderSpec.Values = r.layers
	if len(r.external) > 0 {
		p.result.ExtraDigest = naming.Digest(r.external)
	}
	return nil
}

// expand expands the build variables in a layer, and records the files that the layer lists by name.
func (r *valuesReader) expand(layer core.HelmValues) {
	name := func(repository core.GitSource, dir string, given *string) {
		*given = r.variables.Expand(*given)
		if resolved, err := resolvePath(dir, *given); err == nil {
			r.named.Insert(valuesPath{repository, resolved})
		}
	}
	switch {
	case layer.File != nil:
		name(core.GitSource{}, r.dir, &layer.File.Path)
	case layer.GitRepository != nil:
		for i := range layer.GitRepository.Paths {
			name(layer.GitRepository.GitSource, ".", &layer.GitRepository.Paths[i])
		}
	case layer.Set != nil:
		layer.Set.Value, layer.Set.FromFile = r.variables.Expand(layer.Set.Value), r.variables.Expand(layer.Set.FromFile)
	}
}

func (r *valuesReader) add(layer indexedValues) error {
	switch {
	case layer.Inline != nil:
		r.append(valuesLayer{Label: fmt.Sprintf("values[%d]", layer.index), Form: formJSON, Text: layer.Inline.Raw}, false)
	case layer.ConfigMap != nil:
		r.addKey("ConfigMap", layer.ConfigMap, layer.index)
	case layer.Secret != nil:
		r.addKey("Secret", layer.Secret, layer.index)
	case layer.File != nil:
		return r.addFiles(r.origin(nil, layer.index), layer.File.Path, layer.File.Optional)
	case layer.GitRepository != nil:
		for _, given := range layer.GitRepository.Paths {
			if err := r.addFiles(r.origin(&layer.GitRepository.GitSource, layer.index), given, layer.GitRepository.Optional); err != nil {
				return err
			}
		}
	case layer.Set != nil:
		return r.addSet(layer.Set, r.origin(layer.Set.GitRepository, layer.index))
	}
	return nil
}

func (r *valuesReader) append(layer valuesLayer, isExternal bool) {
	r.layers = append(r.layers, layer)
	if isExternal {
		r.external = append(r.external, layer)
	}
}

// addKey adds the layer for a key of a ConfigMap or a Secret.
func (r *valuesReader) addKey(kind string, key *core.ValuesKey, index int) {
	text, exists := r.job.Texts[index]
	layer := valuesLayer{Label: keyLabel(kind, key), Name: key.TargetPath, Text: text, Secret: kind == "Secret"}
	isQuotedBy := func(quote string) bool {
		return strings.HasPrefix(string(text), quote) && strings.HasSuffix(string(text), quote)
	}
	switch {
	case key.TargetPath == "":
	case !exists:
		// An optional key that is missing must not set the value to an empty string.
		return
	case key.Literal:
		layer.Form = formSetFile
	case isQuotedBy(`"`) || isQuotedBy("'"):
		layer.Form, layer.Text = formSetString, []byte(strings.Trim(string(text), `"'`))
	default:
		layer.Form = formSet
	}
	r.append(layer, true)
}

func keyLabel(kind string, key *core.ValuesKey) string {
	return fmt.Sprintf("key %q of %s %q", cmp.Or(key.Key, "values.yaml"), kind, key.Name)
}

// origin is the source and the directory against which the paths of a layer are resolved.
type origin struct {
	source
	repository core.GitSource
	dir        string
}

func (r *valuesReader) origin(repository *core.GitSource, index int) origin {
	if repository == nil {
		return origin{source: r.chartSource, dir: r.dir}
	}
	return origin{newParentSource(r.request, index), *repository, "."}
}

func (o origin) isExternal() bool { return o.repository.Name != "" }

func (o origin) label(name string) string {
	if o.isExternal() {
		return fmt.Sprintf("%q of GitRepository %q", name, o.repository.Name)
	}
	return fmt.Sprintf("%q", name)
}

func (r *valuesReader) addFiles(from origin, given string, optional bool) error {
	names, err := r.match(from, given)
	if err != nil {
		return err
	}
	if len(names) == 0 && !optional {
		return fmt.Errorf("values file %s does not exist", from.label(given))
	}
	for _, name := range names {
		file := valuesPath{from.repository, name}
		if exactPath, _ := resolvePath(from.dir, given); r.read.Has(file) || r.named.Has(file) && name != exactPath {
			continue
		}
		r.read.Insert(file)
		text, _ := from.Read(name)
		r.append(valuesLayer{Label: "values file " + from.label(name), Text: text}, from.isExternal())
	}
	return nil
}

// match returns the files that a path or a glob matches.
func (r *valuesReader) match(from origin, given string) ([]string, error) {
	name, err := resolvePath(from.dir, given)
	if err != nil {
		return nil, fmt.Errorf("values file: %w", err)
	}
	if hasFile(from, name) {
		return []string{name}, nil
	}
	if !strings.ContainsAny(given, "*?[{") {
		return nil, nil
	}
	// Escape the chart's directory, because its name may contain glob characters.
	pattern, _ := resolvePath(globEscaper.Replace(from.dir), given)
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("values file %s is not a valid glob", from.label(given))
	}
	base, _ := doublestar.SplitPattern(pattern)
	contents := from.List(base)
	isMatched := func(link string) bool {
		return doublestar.MatchUnvalidated(pattern, link) || globMayMatchBelow(pattern, link)
	}
	if err := firstUsedLink(contents.BrokenLinks, ".", isMatched); err != nil {
		return nil, fmt.Errorf("values file %s: %w", from.label(given), err)
	}
	names := slices.DeleteFunc(slices.Clone(contents.Files), func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) })
	// As in Argo CD, the files in a directory come before the files in its subdirectories.
	slices.SortStableFunc(names, func(a, b string) int {
		a, _ = path.Split(a)
		b, _ = path.Split(b)
		return inWalkOrder(a, b)
	})
	return names, nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func (r *valuesReader) addSet(set *core.SetValue, from origin) error {
	layer := valuesLayer{Label: fmt.Sprintf("set %q", set.Name), Name: set.Name}
	if set.FromFile == "" {
		if layer.Form = formSet; set.ForceString {
			layer.Form = formSetString
		}
		layer.Text = []byte(escapeSetValue(set, r.content.Compatibility))
		r.append(layer, false)
		return nil
	}
	name, err := resolvePath(from.dir, set.FromFile)
	if err != nil {
		return fmt.Errorf("%s: %w", layer.Label, err)
	}
	text, found := from.Read(name)
	if !found {
		return fmt.Errorf("%s: file %s does not exist", layer.Label, from.label(name))
	}
	layer.Form, layer.Text = formSetFile, text
	r.append(layer, from.isExternal())
	return nil
}
