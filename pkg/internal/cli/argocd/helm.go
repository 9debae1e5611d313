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
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
)

// sourceRefs contains the sources that a path of the form $name/... can refer to, keyed by their ref. used records the refs to
// which a path has referred.
type sourceRefs struct {
	sources map[string]sourceWithPath
	used    map[string]bool
}

var (
	refPath = regexp.MustCompile(`^\$([\w-]+)/+(.*)$`)
	urlPath = regexp.MustCompile(`^[\w+.-]+://`)
)

func (t *translation) helm(s sourceWithPath, dir string, refs sourceRefs) *core.HelmContent {
	options, fldPath := s.Helm, s.fldPath.Child("helm")
	if options.Version != "" {
		t.notice(fldPath.Child("version"), "convoy always uses its built-in Helm 4; to use another version, render the chart with a plugin")
	}
	if options.Namespace != "" && options.Namespace != t.app.Spec.Destination.Namespace {
		t.warn(fldPath.Child("namespace"),
			"objects without a namespace will be created in %q, not in spec.destination.namespace", options.Namespace)
	}
	content := &core.HelmContent{
		Path: dir, ReleaseName: options.ReleaseName, ReleaseNamespace: options.Namespace, SkipCRDs: options.SkipCRDs,
		SkipSchemaValidation: options.SkipSchemaValidation,
		// Later entries override earlier entries, so this order gives the same precedence as Argo CD.
		Values: slices.Concat(
			t.valueFiles(options, fldPath.Child("valueFiles"), refs),
			t.inlineValues(options, fldPath),
			t.parameters(options.Parameters, false, fldPath.Child("parameters")),
			t.parameters(options.Parameters, true, fldPath.Child("parameters")),
			t.fileParameters(options.FileParameters, fldPath.Child("fileParameters"), refs),
		),
	}
	if s.Chart == "" {
		content.DependencyMode = core.DependenciesResolve
	}
	return content
}

func (t *translation) valueFiles(options helmOptions, fldPath *field.Path, refs sourceRefs) []core.HelmValues {
	var layers []core.HelmValues
	for i, given := range options.ValueFiles {
		switch path, repository, ok := t.resolveFile(given, fldPath.Index(i), refs); {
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

// resolveFile resolves the path of a values file or a file parameter. repository is nil if the file is in the same source as the
// chart. If the file cannot be imported, resolveFile records a notice or an error, and ok is false.
func (t *translation) resolveFile(given string, fldPath *field.Path, refs sourceRefs) (path string, repository *core.GitSource, ok bool) {
	if urlPath.MatchString(given) {
		t.omit(fldPath, "convoy does not read Helm values from a URL; "+
			"put the file in Git, a ConfigMap or a Secret, and add it to helm.values in the content of the Release")
		return "", nil, false
	}
	parts := refPath.FindStringSubmatch(given)
	if parts == nil {
		return t.convertVariables(given, fldPath), nil, true
	}
	name := parts[1]
	switch s, found := refs.sources[name]; {
	case !found && slices.ContainsFunc(buildvar.Names, func(variable string) bool { return strings.HasPrefix(name, variable) }):
		return t.convertVariables(given, fldPath), nil, true
	case !found:
		t.fail(fldPath, "no source has the ref %q; add a source with this ref, or correct the path", name)
	case s.Chart != "":
		t.fail(fldPath, "the ref %q refers to a Helm chart, but files can be read only from a Git repository", name)
	case s.isOCI():
		refs.used[name] = true
		t.omit(fldPath, "convoy does not read Helm values from another OCI artifact; "+
			"put the file in Git or a ConfigMap, and add it to helm.values in the content of the Release")
	default:
		refs.used[name] = true
		return t.convertVariables(parts[2], fldPath), t.gitSource(s), true
	}
	return "", nil, false
}

func (t *translation) inlineValues(options helmOptions, fldPath *field.Path) []core.HelmValues {
	var given []inputfile.Document
	if options.ValuesObject != nil {
		if options.Values != "" {
			t.notice(fldPath.Child("values"), "Argo CD ignores this field when valuesObject is set; move the values that you need to valuesObject")
		}
		given, fldPath = []inputfile.Document{{JSON: *options.ValuesObject}}, fldPath.Child("valuesObject")
	} else {
		var err error
		fldPath = fldPath.Child("values")
		if given, err = inputfile.YAMLDocuments([]byte(options.Values)); err != nil {
			t.fail(fldPath, "%v", err)
		}
	}
	var layers []core.HelmValues
	for _, values := range given {
		var mapping map[string]any
		if json.Unmarshal(values.JSON, &mapping) != nil {
			t.fail(fldPath, "must be a YAML mapping of Helm values")
		} else if len(mapping) > 0 {
			layers = append(layers, core.HelmValues{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: values.JSON}})
			layers = append(layers, nullOverrides(mapping, "")...)
		}
	}
	return layers
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// nullOverrides returns an entry of type "set" for each null in the values. In Helm, a null removes a default value of the chart.
// An inline null is not enough, because a client-side kubectl apply drops null values from the object that it creates.
func nullOverrides(values map[string]any, prefix string) []core.HelmValues {
	var layers []core.HelmValues
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch name := prefix + keyEscaper.Replace(key); value := values[key].(type) {
		case nil:
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: name, Value: "null"}})
		case map[string]any:
			layers = append(layers, nullOverrides(value, name+".")...)
		}
	}
	return layers
}

// parameters converts the Helm parameters whose forceString field equals forceString.
func (t *translation) parameters(given []helmParameter, forceString bool, fldPath *field.Path) []core.HelmValues {
	var layers []core.HelmValues
	for i, parameter := range given {
		if parameter.ForceString == forceString {
			value := t.convertVariables(parameter.Value, fldPath.Index(i).Child("value"))
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: parameter.Name, Value: value, ForceString: forceString}})
		}
	}
	return layers
}

func (t *translation) fileParameters(given []fileParameter, fldPath *field.Path, refs sourceRefs) []core.HelmValues {
	var layers []core.HelmValues
	for i, parameter := range given {
		fldPath := fldPath.Index(i).Child("path")
		if path, repository, ok := t.resolveFile(parameter.Path, fldPath, refs); ok && path == "" {
			t.fail(fldPath, "is required")
		} else if ok {
			layers = append(layers, core.HelmValues{Type: core.ValuesSet, Set: &core.SetValue{Name: parameter.Name, FromFile: path, GitRepository: repository}})
		}
	}
	return layers
}
