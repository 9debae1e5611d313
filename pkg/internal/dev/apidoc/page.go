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

// scalarTypes maps the Go types that have a special form in YAML, such as a string for a duration, to their names in the
// reference.
var scalarTypes = map[reflect.Type]string{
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

// page builds the page of one API group.
type page struct {
	strings.Builder
	// pages maps each of convoy's API packages to the file name of its page. The name is empty for the package of this page.
	pages map[string]string
	// types lists the types of this group that the page has referred to so far.
	types []reflect.Type
}

// groupPage returns the page of a group: a table of its resources, followed by a section for each type.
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
		fmt.Fprintf(p, "| `%s` | %s | %s | %s |\n", resource.path, p.typeReference(resource.goType), scope, strings.Join(resource.verbs, ", "))
	}
	p.describeFrom(0)
	return p.String()
}

// describeFrom writes a section for each type in p.types, starting at the given index. Each section is followed by the sections
// of the types that it refers to for the first time.
func (p *page) describeFrom(first int) {
	for _, goType := range p.types[first:] {
		next := len(p.types)
		p.describe(goType)
		p.describeFrom(next)
	}
}

func (p *page) describe(goType reflect.Type) {
	definition := definitions[reflect.Zero(goType).Interface().(util.OpenAPIModelNamer).OpenAPIModelName()].Schema
	fmt.Fprintf(p, "\n## %s\n\n%s\n\n", goType.Name(), escape(definition.Description))
	for _, field := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || !isInline(goType, field.Index[:len(field.Index)-1]) {
			continue
		}
		kind := p.typeReference(field.Type)
		if slices.Contains(definition.Required, name) {
			kind += ", required"
		}
		fmt.Fprintf(p, "- **`%s`** (%s)\\\n  %s\n", name, kind, fieldDescription(field.Name, name, definition.Properties[name]))
	}
}

// isInline reports whether every struct on an index path is embedded inline, so that its fields appear as fields of goType. It
// returns false for TypeMeta, to leave apiVersion and kind out of the reference.
func isInline(goType reflect.Type, index []int) bool {
	for depth := range index {
		if embedded := goType.FieldByIndex(index[:depth+1]); embedded.Tag.Get("json") != ",inline" || embedded.Type == reflect.TypeFor[metav1.TypeMeta]() {
			return false
		}
	}
	return true
}

// typeReference returns the name of a type for the reference. If the type belongs to this group, it is also added to p.types,
// so that it gets a section.
func (p *page) typeReference(goType reflect.Type) string {
	if name, isScalar := scalarTypes[goType]; isScalar {
		return name
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return p.typeReference(goType.Elem())
	case reflect.Slice:
		return "list of " + p.typeReference(goType.Elem())
	case reflect.Map:
		return "map of " + p.typeReference(goType.Elem())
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

// fieldDescription converts the doc comment of a field to Markdown. It removes a leading "GoName is" or "GoName are". If the
// comment starts with the Go name and another verb, it replaces the Go name with the JSON name.
func fieldDescription(goName, name string, field spec.Schema) string {
	text, values, _ := strings.Cut(field.Description, "\n\nPossible enum values:")
	text = escape(text)
	if start := regexp.MustCompile(`^` + goName + `\b( is | are )?`).FindString(text); start == goName {
		text = "`" + name + "`" + text[len(start):]
	} else if rest := text[len(start):]; start != "" {
		// A word in camel case, such as the name of a field, is not capitalized.
		if word, _, _ := strings.Cut(rest, " "); word == strings.ToLower(word) && !strings.Contains(word, ":") {
			rest = strings.ToUpper(rest[:1]) + rest[1:]
		}
		text = rest
	}
	return strings.ReplaceAll(text, "\n", " ") + enumValue.ReplaceAllString(escape(values), "\n  - `$1`")
}

// escape escapes the characters that have a special meaning in Markdown.
var escape = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "_", `\_`).Replace
