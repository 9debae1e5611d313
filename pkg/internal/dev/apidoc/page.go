package main

import (
	"fmt"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/openapi"
)

var definitions = openapi.GetOpenAPIDefinitions(func(string) spec.Ref { return spec.Ref{} })

// plainTypes are those that a user writes as something other than their Go type suggests.
var plainTypes = map[reflect.Type]string{
	reflect.TypeFor[metav1.Duration]():      "duration",
	reflect.TypeFor[metav1.Time]():          "time",
	reflect.TypeFor[metav1.MicroTime]():     "time",
	reflect.TypeFor[runtime.RawExtension](): "JSON",
	reflect.TypeFor[intstr.IntOrString]():   "integer or string",
	reflect.TypeFor[[]byte]():               "bytes",
}

func pageOf(version schema.GroupVersion) string {
	name, _, _ := strings.Cut(version.Group, ".")
	return name + ".md"
}

func link(goType reflect.Type, page string) string {
	return fmt.Sprintf("[%s](%s#%s)", goType.Name(), page, strings.ToLower(goType.Name()))
}

// page is that of one group.
type page struct {
	strings.Builder
	// pages holds the page of each of our Go packages, which for this group's own is empty.
	pages map[string]string
	// types are those of the group that the page has mentioned so far.
	types []reflect.Type
}

// groupPage lists a group's resources, and then their types.
func groupPage(own group, all []group) string {
	p := &page{pages: map[string]string{}}
	for _, group := range all {
		p.pages[group.resources[0].goType.PkgPath()] = pageOf(group.version)
	}
	p.pages[own.resources[0].goType.PkgPath()] = ""

	fmt.Fprintf(p, "# %s\n\n| Resource | Kind | Scope | Verbs |\n|---|---|---|---|\n", own.version)
	for _, resource := range own.resources {
		scope := "cluster"
		if resource.namespaced {
			scope = "namespace"
		}
		fmt.Fprintf(p, "| `%s` | %s | %s | %s |\n", resource.path, p.mention(resource.goType), scope, strings.Join(resource.verbs, ", "))
	}
	p.describeFrom(0)
	return p.String()
}

// describeFrom describes the types from an index on, each followed by those that it is the first to mention.
func (p *page) describeFrom(first int) {
	for _, goType := range p.types[first:] {
		next := len(p.types)
		p.describe(goType)
		p.describeFrom(next)
	}
}

func (p *page) describe(goType reflect.Type) {
	definition := definitions[reflect.Zero(goType).Interface().(util.OpenAPIModelNamer).OpenAPIModelName()].Schema
	fmt.Fprintf(p, "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|\n", goType.Name(), escape(definition.Description))
	for _, field := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || !isInline(goType, field.Index[:len(field.Index)-1]) {
			continue
		}
		kind := p.mention(field.Type)
		if slices.Contains(definition.Required, name) {
			kind += ", **required**"
		}
		fmt.Fprintf(p, "| `%s` | %s | %s |\n", name, kind, meaning(field.Name, name, definition.Properties[name]))
	}
}

// isInline is true of a path through embedded structs whose fields are written as the type's own, but for apiVersion and kind.
func isInline(goType reflect.Type, index []int) bool {
	for depth := range index {
		if embedded := goType.FieldByIndex(index[:depth+1]); embedded.Tag.Get("json") != ",inline" || embedded.Type == reflect.TypeFor[metav1.TypeMeta]() {
			return false
		}
	}
	return true
}

// mention names a type, and has the page describe it if it is the group's own.
func (p *page) mention(goType reflect.Type) string {
	if name, isPlain := plainTypes[goType]; isPlain {
		return name
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return p.mention(goType.Elem())
	case reflect.Slice:
		return "list of " + p.mention(goType.Elem())
	case reflect.Map:
		return "map of " + p.mention(goType.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int32, reflect.Int64:
		return "integer"
	case reflect.Struct:
		page, isOurs := p.pages[goType.PkgPath()]
		if !isOurs {
			return fmt.Sprintf("%s (%s/%s)", goType.Name(), path.Base(path.Dir(goType.PkgPath())), path.Base(goType.PkgPath()))
		}
		if page == "" && !slices.Contains(p.types, goType) {
			p.types = append(p.types, goType)
		}
		return link(goType, page)
	default:
		return goType.Kind().String()
	}
}

var enumValue = regexp.MustCompile("\n - `\"(.*?)\"`")

// meaning takes the Go name off the start of a field's description, or else puts the name in YAML in its place.
func meaning(goName, name string, field spec.Schema) string {
	text, values, _ := strings.Cut(field.Description, "\n\nPossible enum values:")
	text = escape(text)
	if start := regexp.MustCompile(`^` + goName + `\b( is | are )?`).FindString(text); start == goName {
		text = "`" + name + "`" + text[len(start):]
	} else if rest := text[len(start):]; start != "" {
		// A word in camel case, such as a field's name, keeps its first letter.
		if word, _, _ := strings.Cut(rest, " "); word == strings.ToLower(word) && !strings.Contains(word, ":") {
			rest = strings.ToUpper(rest[:1]) + rest[1:]
		}
		text = rest
	}
	return strings.ReplaceAll(text+enumValue.ReplaceAllString(escape(values), "<br>`$1`"), "\n", " ")
}

// escape keeps Markdown from reading a comment's signs as its own.
var escape = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "_", `\_`).Replace
