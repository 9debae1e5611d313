package argocd

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// references are the sources that $name/ may mean, and which of them it has meant.
type references struct {
	sources map[string]placedSource
	used    map[string]bool
}

var (
	referringPath = regexp.MustCompile(`^\$([\w-]+)/+(.*)$`)
	urlPath       = regexp.MustCompile(`^[\w+.-]+://`)
)

func (t *translation) helm(s placedSource, dir string, refs references) *core.HelmContent {
	options, at := s.Helm, s.at.Child("helm")
	if options.Version != "" {
		t.notice(at.Child("version"), "there is one built-in Helm, version 4, as in Argo CD; a plugin can run another")
	}
	if options.Namespace != "" && options.Namespace != t.app.Spec.Destination.Namespace {
		t.warn(at.Child("namespace"), "objects that name no namespace will go to %q too, and not to the destination's", options.Namespace)
	}
	content := &core.HelmContent{
		Path: dir, ReleaseName: options.ReleaseName, ReleaseNamespace: options.Namespace, SkipCRDs: options.SkipCRDs,
		// Later layers win, so this is Argo CD's order of precedence.
		Values: slices.Concat(
			t.valueFiles(options, at.Child("valueFiles"), refs),
			t.inlineValues(options, at),
			t.parameters(options.Parameters, false, at.Child("parameters")),
			t.parameters(options.Parameters, true, at.Child("parameters")),
			t.fileParameters(options.FileParameters, at.Child("fileParameters"), refs),
		),
	}
	if s.Chart == "" {
		content.DependencyMode = core.DependenciesResolve
	}
	return content
}

func (t *translation) valueFiles(options helmOptions, at *field.Path, refs references) []core.HelmValues {
	var layers []core.HelmValues
	for i, given := range options.ValueFiles {
		switch path, repository, ok := t.locate(given, at.Index(i), refs); {
		case !ok:
		case repository == nil:
			layers = append(layers, core.HelmValues{Type: core.ValuesFile, File: &core.FileValues{Path: path, Optional: options.IgnoreMissingValueFiles}})
		default:
			layers = append(layers, core.HelmValues{Type: core.ValuesGitRepository, GitRepository: &core.GitValues{
				GitSource: *repository, Paths: []string{path}, Optional: options.IgnoreMissingValueFiles,
			}})
		}
	}
	return layers
}

// locate reads the path of a file. The repository is nil for the chart's own.
func (t *translation) locate(given string, at *field.Path, refs references) (path string, repository *core.GitSource, ok bool) {
	if urlPath.MatchString(given) {
		t.notice(at, "a render reads no URL; put the file in Git, a ConfigMap or a Secret, and add a layer of values for it")
		return "", nil, false
	}
	parts := referringPath.FindStringSubmatch(given)
	if parts == nil {
		return t.substituted(given, at), nil, true
	}
	name := parts[1]
	switch s, found := refs.sources[name]; {
	case !found && slices.ContainsFunc(buildvar.Names, func(variable string) bool { return strings.HasPrefix(name, variable) }):
		return t.substituted(given, at), nil, true
	case !found:
		t.fail(at, "no source has the ref %q", name)
	case s.Chart != "":
		t.fail(at, "the source %q is a chart, and files can be read only from a repository", name)
	case s.isOCI():
		refs.used[name] = true
		t.notice(at, "values cannot come from another OCI artifact; put the file in Git or a ConfigMap, and add a layer of values for it")
	default:
		refs.used[name] = true
		return t.substituted(parts[2], at), t.gitSource(s), true
	}
	return "", nil, false
}

func (t *translation) inlineValues(options helmOptions, at *field.Path) []core.HelmValues {
	var given []document
	if options.ValuesObject != nil {
		if options.Values != "" {
			t.notice(at.Child("values"), "Argo CD ignores it beside valuesObject; move what is wanted into that")
		}
		given, at = []document{{json: *options.ValuesObject}}, at.Child("valuesObject")
	} else {
		var err error
		at = at.Child("values")
		if given, err = yamlDocuments([]byte(options.Values)); err != nil {
			t.fail(at, "%v", err)
		}
	}
	var layers []core.HelmValues
	for _, values := range given {
		var mapping map[string]any
		if json.Unmarshal(values.json, &mapping) != nil {
			t.fail(at, "must hold a mapping")
		} else if len(mapping) > 0 {
			layers = append(layers, core.HelmValues{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: values.json}})
			layers = append(layers, nullsOf(mapping, "")...)
		}
	}
	return layers
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// nullsOf says each null again as a set layer. A null takes out a default of the chart, and a client-side
// kubectl apply drops it from the object that it creates.
func nullsOf(values map[string]any, prefix string) []core.HelmValues {
	var layers []core.HelmValues
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch name := prefix + keyEscaper.Replace(key); value := values[key].(type) {
		case nil:
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: name, Value: "null"}})
		case map[string]any:
			layers = append(layers, nullsOf(value, name+".")...)
		}
	}
	return layers
}

// parameters returns those that are, or are not, forced to be strings.
func (t *translation) parameters(given []helmParameter, forceString bool, at *field.Path) []core.HelmValues {
	var layers []core.HelmValues
	for i, parameter := range given {
		if parameter.ForceString == forceString {
			value := t.substituted(parameter.Value, at.Index(i).Child("value"))
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: parameter.Name, Value: value, ForceString: forceString}})
		}
	}
	return layers
}

func (t *translation) fileParameters(given []fileParameter, at *field.Path, refs references) []core.HelmValues {
	var layers []core.HelmValues
	for i, parameter := range given {
		at := at.Index(i).Child("path")
		if path, repository, ok := t.locate(parameter.Path, at, refs); ok && path == "" {
			t.fail(at, "is required")
		} else if ok {
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: parameter.Name, FromFile: path, GitRepository: repository}})
		}
	}
	return layers
}
