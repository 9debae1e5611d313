package argocd

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

var (
	// fastTag matches a parameter in the syntax that Argo CD uses without goTemplate.
	fastTag       = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	invalidInName = regexp.MustCompile(`[^-a-z0-9.]`)
)

// templateFunctions are the functions of Argo CD's Go templates, except for slugify and those that read the clock or the environment.
var templateFunctions = sync.OnceValue(func() template.FuncMap {
	functions := sprig.HermeticTxtFuncMap()
	// These are not repeatable either, but could give the same result in both expansions by chance.
	for _, name := range []string{"ago", "randInt", "shuffle"} {
		delete(functions, name)
	}
	functions["normalize"] = normalizeName
	functions["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	functions["fromYaml"] = fromYAML[tree]
	functions["fromYamlArray"] = fromYAML[[]any]
	return functions
})

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

func normalizeName(name string) string {
	const maxLength = 253
	name = invalidInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), maxLength)], "-.")
}

func (c *conversion) parse(text string) (*template.Template, error) {
	return template.New("").Option(c.set.Spec.GoTemplateOptions...).Funcs(templateFunctions()).Parse(text)
}

// expandText expands one string as Argo CD does.
func (c *conversion) expandText(text string, parameters tree, fldPath *field.Path) string {
	if len(parameters) == 0 || !strings.Contains(text, "{{") {
		return text
	}
	if !c.set.Spec.GoTemplate {
		return fastTag.ReplaceAllStringFunc(text, func(tag string) string {
			if value, found := parameters[strings.TrimSpace(tag[2:len(tag)-2])].(string); found {
				return value
			}
			return tag
		})
	}
	var out strings.Builder
	parsed, err := c.parse(text)
	if err == nil {
		err = parsed.Execute(&out, parameters)
	}
	if err != nil {
		c.block(fldPath, "cannot expand the template: %s", strings.TrimPrefix(err.Error(), "template: :"))
	}
	return out.String()
}

// rewriteStrings returns a copy of decoded JSON in which each string has been replaced. key is nil if the keys stay as they are.
func rewriteStrings(value any, fldPath *field.Path, key, text func(string, *field.Path) string) any {
	switch value := value.(type) {
	case string:
		return text(value, fldPath)
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = rewriteStrings(item, fldPath.Index(i), key, text)
		}
		return result
	case tree:
		result := tree{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			item := rewriteStrings(value[name], fldPath.Child(name), key, text)
			if key != nil {
				name = key(name, fldPath)
			}
			result[name] = item
		}
		return result
	}
	return value
}

// piece is a part of a template that can be expanded on its own.
type piece struct {
	text         string
	isExpression bool
}

// split divides a template that is known to be valid into literal text and expressions.
func (c *conversion) split(text string) (pieces []piece) {
	if !c.set.Spec.GoTemplate {
		tags := fastTag.FindAllString(text, -1)
		for i, literal := range fastTag.Split(text, -1) {
			if pieces = append(pieces, piece{text: literal}); i < len(tags) {
				pieces = append(pieces, piece{tags[i], true})
			}
		}
		return pieces
	}
	whole := []piece{{text, true}}
	parsed, err := c.parse(text)
	if err != nil || parsed.Tree == nil || len(parsed.Templates()) > 1 {
		return whole
	}
	for _, node := range parsed.Root.Nodes {
		if literal, isText := node.(*parse.TextNode); isText {
			pieces = append(pieces, piece{text: string(literal.Text)})
			continue
		}
		action, isAction := node.(*parse.ActionNode)
		if isAction && len(action.Pipe.Decl) > 0 {
			// The later expressions depend on the variable.
			return whole
		}
		if isAction && len(action.Pipe.Cmds) == 1 {
			if quoted, isString := action.Pipe.Cmds[0].Args[0].(*parse.StringNode); isString {
				pieces = append(pieces, piece{text: quoted.Text})
				continue
			}
		}
		pieces = append(pieces, piece{node.String(), true})
	}
	return pieces
}

// A marker stands for a key of the Clusters' metadata while the template is converted like an Application. It is valid in a name, a
// label and a path, and is a plain string in YAML.
var markerPattern = regexp.MustCompile(`zzmetadata(\d+)zz`)

// metadataKey is a key of the Clusters' spec.metadata, with its value for each member.
type metadataKey struct {
	name, expression string
	values           []string
}

// fixedField matches the fields in which a Fleet accepts no template, or that the importer must parse.
var fixedField = regexp.MustCompile(`^spec\.template\.(metadata\.(finalizers|namespace)|spec\.(source(s\[\d+\])?\.(repoURL|chart|targetRevision|ref)$|syncPolicy\.(syncOptions|retry)))`)

// generalize returns one template for all members, with a marker for each expression. values has the unexpanded value of one field
// for each member. Those differ only if a generator has a template of its own.
func (c *conversion) generalize(values []any, fldPath *field.Path) any {
	switch values[0].(type) {
	case string:
		if texts, ok := allOfType[string](values); ok {
			return c.generalizeText(texts, fldPath)
		}
	case []any:
		lists, ok := allOfType[[]any](values)
		if ok && allEqual(column(lists, func(list []any) int { return len(list) })) {
			result := make([]any, len(lists[0]))
			for i := range result {
				result[i] = c.generalize(column(lists, func(list []any) any { return list[i] }), fldPath.Index(i))
			}
			return result
		}
	case tree:
		if trees, ok := allOfType[tree](values); ok {
			return c.generalizeMap(trees, fldPath)
		}
	default:
		if allEqual(values) {
			return values[0]
		}
	}
	c.block(fldPath, "the templates of the generators differ in more than a string here, but a Fleet has one template; split the ApplicationSet")
	return nil
}

func (c *conversion) generalizeMap(trees []tree, fldPath *field.Path) tree {
	keys, result := tree{}, tree{}
	for _, t := range trees {
		maps.Copy(keys, t)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		expanded := c.expandForAll(slices.Repeat([]string{key}, len(trees)), fldPath)
		if !allEqual(expanded) {
			c.block(fldPath, "the key %q differs between the Applications, but a Fleet does not expand keys", key)
		}
		result[expanded[0]] = c.generalize(column(trees, func(t tree) any { return t[key] }), fldPath.Child(key))
	}
	return result
}

func (c *conversion) generalizeText(texts []string, fldPath *field.Path) string {
	switch path := fldPath.String(); {
	case path == "spec.template.metadata.name" || path == "spec.template.spec.destination.server" || path == "spec.template.spec.destination.name":
		// Each member's Cluster has these. The template only needs valid values for them.
		return c.expandForAll(texts, fldPath)[0]
	case fixedField.MatchString(path):
		expanded := c.expandForAll(texts, fldPath)
		if !allEqual(expanded) {
			// The values are not printed, because a URL can contain a password.
			c.block(fldPath, "it differs between the Applications, but must be the same for all members of a Fleet; split the ApplicationSet, or use one value and let the stages promote it")
		}
		return expanded[0]
	case !allEqual(texts):
		return c.markerFor(path, path[strings.LastIndex(path, ".")+1:], c.expandForAll(texts, fldPath))
	case !strings.Contains(texts[0], "{{"):
		return texts[0]
	}
	var result strings.Builder
	for _, p := range c.split(texts[0]) {
		sources := slices.Repeat([]string{p.text}, len(texts))
		if !p.isExpression {
			result.WriteString(p.text)
		} else if expanded := c.expandForAll(sources, fldPath); slices.Equal(expanded, sources) {
			// Without goTemplate, Argo CD keeps a tag that names no parameter.
			result.WriteString(p.text)
		} else {
			result.WriteString(c.markerFor(p.text, p.text, expanded))
		}
	}
	return result.String()
}

func (c *conversion) expandForAll(texts []string, fldPath *field.Path) []string {
	expanded := make([]string, len(texts))
	for i, m := range c.members {
		expanded[i] = c.expandText(texts[i], m.parameters, fldPath)
	}
	return expanded
}

var (
	keyWord = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)
	// emptyWords say nothing about what a value is.
	emptyWords = []string{"values", "metadata", "labels", "annotations", "index", "if", "else", "end", "eq", "ne", "range", "with", "default"}
)

// markerFor returns the marker of an expression. The words of hint become the name of a new key.
func (c *conversion) markerFor(expression, hint string, values []string) string {
	const maxWords = 3
	words := slices.DeleteFunc(keyWord.FindAllString(hint, -1), func(word string) bool { return slices.Contains(emptyWords, word) })
	base := ""
	for _, word := range words[:min(len(words), maxWords)] {
		if base != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		base += word
	}
	switch base {
	case "":
		base = "value"
	case "name":
		// .cluster.name is the name of the Cluster, and cannot be set in its metadata.
		base = "clusterName"
	}
	i := slices.IndexFunc(c.keys, func(key metadataKey) bool {
		return key.expression == expression || key.name == base && slices.Equal(key.values, values)
	})
	if i < 0 {
		name := base
		for n := 2; slices.ContainsFunc(c.keys, func(key metadataKey) bool { return key.name == name }); n++ {
			name = fmt.Sprint(base, n)
		}
		i, c.keys = len(c.keys), append(c.keys, metadataKey{name, expression, values})
	}
	return fmt.Sprintf("zzmetadata%dzz", i)
}

func allOfType[T any](values []any) (typed []T, ok bool) {
	for _, value := range values {
		item, ok := value.(T)
		if !ok {
			return nil, false
		}
		typed = append(typed, item)
	}
	return typed, true
}

func column[R, V any](rows []R, pick func(R) V) []V {
	values := make([]V, len(rows))
	for i, row := range rows {
		values[i] = pick(row)
	}
	return values
}

func allEqual[T comparable](values []T) bool {
	return !slices.ContainsFunc(values, func(value T) bool { return value != values[0] })
}
