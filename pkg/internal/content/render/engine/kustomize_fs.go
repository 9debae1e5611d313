package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// mountPoint is where Kustomize sees the source. At the root, a path that leads out would quietly stay inside.
const mountPoint = "/.source"

var (
	errRemote     = errors.New("a URL or a remote base is not fetched; commit a copy, or add it to the Release as additional content")
	errHelmCharts = errors.New("helmCharts is not supported; add the chart to the Release as additional content, or use a plugin")
)

// remoteReference matches what Kustomize would download or clone.
var remoteReference = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@[^\s/:]*[/:])`)

// role is what a kustomization reads a file as.
type role int

const (
	roleUnknown role = iota
	roleYAML
	roleEnv
	// roleData becomes a ConfigMap's or a Secret's data, byte for byte.
	roleData
)

// kustomizeFS is the source as Kustomize sees it. It checks each kustomization as it is read, and edits the first.
type kustomizeFS struct {
	// FileSystem is empty, and serves the methods that a build does not call.
	filesys.FileSystem
	src     source
	dir     string
	content *core.KustomizeContent

	roles          map[string]role
	served         map[string][]byte
	kustomizations map[string]*types.Kustomization
	hasSchema      bool
	// refusal is the first reason that a file was withheld for.
	refusal error
}

func newKustomizeFS(src source, dir string, content *core.KustomizeContent) *kustomizeFS {
	return &kustomizeFS{
		FileSystem: filesys.MakeFsInMemory(), src: src, dir: dir, content: content,
		roles: map[string]role{}, served: map[string][]byte{}, kustomizations: map[string]*types.Kustomization{},
	}
}

func unmount(absolute string) (string, error) {
	absolute = path.Clean(absolute)
	if !isWithin(absolute, mountPoint) {
		return "", errors.New("the path leads out of the source")
	}
	return CleanPath(strings.TrimPrefix(absolute, mountPoint))
}

// CleanedAbs splits a path that exists into its directory and, if it is a file, its name.
func (f *kustomizeFS) CleanedAbs(absolute string) (filesys.ConfirmedDir, string, error) {
	name, err := unmount(absolute)
	if err != nil {
		return "", "", err
	}
	switch f.src.Stat(name) {
	case PathMissing:
		return "", "", fmt.Errorf("%q does not exist in the source", name)
	case PathFile:
		return filesys.ConfirmedDir(path.Join(mountPoint, path.Dir(name))), path.Base(name), nil
	}
	return filesys.ConfirmedDir(path.Join(mountPoint, name)), "", nil
}

func (f *kustomizeFS) ReadFile(absolute string) ([]byte, error) {
	name, err := unmount(absolute)
	if err != nil {
		return nil, err
	}
	if data, known := f.served[name]; known {
		return data, nil
	}
	data, found := f.src.Read(name)
	switch {
	case !found:
		return nil, fmt.Errorf("%q does not exist in the source", name)
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)):
		if data, err = f.admit(name, plainText(data)); err != nil {
			return nil, f.refuse(fmt.Errorf("%s: %w", name, err))
		}
	case f.roles[name] == roleYAML:
		data = plainText(data)
		if err := checkSeparators(data); err != nil {
			return nil, f.refuse(fmt.Errorf("%s: %w", name, err))
		}
		data = asYAMLDocuments(data)
	case f.roles[name] == roleEnv:
		data = plainText(data)
	}
	f.served[name] = data
	return data, nil
}

func (f *kustomizeFS) refuse(err error) error {
	if f.refusal == nil {
		f.refusal = err
	}
	return err
}

// admit checks a kustomization, notes what it reads, and returns it with the content's edits.
func (f *kustomizeFS) admit(name string, text []byte) ([]byte, error) {
	k, err := parseKustomization(text)
	if err != nil {
		return nil, err
	}
	dir := path.Dir(name)
	if dir == f.dir {
		if err := editKustomization(k, f.content); err != nil {
			return nil, err
		}
	}
	if len(k.HelmCharts) > 0 {
		return nil, errHelmCharts
	}
	for _, ref := range referencesOf(k) {
		// The error leaves out the URL, which may hold a token.
		if remoteReference.MatchString(ref.path) {
			return nil, fmt.Errorf("%s: %w", ref.field, errRemote)
		}
		// A patch or a plugin's configuration may stand in the place of a path.
		if strings.ContainsAny(ref.path, "\n{") {
			continue
		}
		target, err := resolvePath(dir, ref.path)
		if err != nil || path.IsAbs(ref.path) {
			return nil, fmt.Errorf("%s: path %q leads out of the source", ref.field, ref.path)
		}
		if f.src.Stat(target) == PathMissing && !strings.Contains(ref.path, ": ") {
			return nil, fmt.Errorf("%s: path %q does not exist in the source", ref.field, target)
		}
		f.roles[target] = max(f.roles[target], ref.role)
	}
	f.kustomizations[name] = k
	f.hasSchema = f.hasSchema || len(k.OpenAPI) > 0
	if dir != f.dir {
		return firstDocument(text), nil
	}
	return marshalKustomization(k)
}

// firstDocument passes over empty documents, of which Kustomize would read the first and no more.
func firstDocument(text []byte) []byte {
	for doc := range splitDocuments(text) {
		if values, _ := doc.decode(); len(values) > 0 && values[0] != nil {
			return doc.text
		}
	}
	return text
}

func parseKustomization(text []byte) (*types.Kustomization, error) {
	if err := checkSyntax(text); err != nil {
		return nil, err
	}
	k := &types.Kustomization{}
	if err := k.Unmarshal(firstDocument(text)); err != nil {
		return nil, err
	}
	k.FixKustomization()
	return k, nil
}

// marshalKustomization keeps an empty list of resources, without which Kustomize refuses a file that has nothing else.
func marshalKustomization(k *types.Kustomization) ([]byte, error) {
	return json.Marshal(struct {
		*types.Kustomization
		Resources []string `json:"resources"`
	}{k, k.Resources})
}

// asYAMLDocuments rewrites JSON, as Kustomize drops all but the first value of a stream and lacks some escapes.
func asYAMLDocuments(text []byte) []byte {
	values, isJSON := decodeJSONStream[any](text)
	if !isJSON {
		return text
	}
	documents := make([][]byte, len(values))
	for i, value := range values {
		// What was just decoded can be encoded.
		documents[i], _ = json.Marshal(value)
	}
	return bytes.Join(documents, []byte("\n---\n"))
}

type reference struct {
	field, path string
	role        role
}

// referencesOf lists the paths in a kustomization. Those in the configurations of built-in plugins can be patched
// on their way, so they are left to the child's lack of a network.
func referencesOf(k *types.Kustomization) []reference {
	var all []reference
	add := func(field string, as role, paths ...string) {
		for _, name := range paths {
			if name != "" {
				all = append(all, reference{field, name, as})
			}
		}
	}
	add("resources", roleYAML, k.Resources...)
	add("components", roleYAML, k.Components...)
	add("crds", roleYAML, k.Crds...)
	add("configurations", roleYAML, k.Configurations...)
	add("generators", roleYAML, k.Generators...)
	add("transformers", roleYAML, k.Transformers...)
	add("validators", roleYAML, k.Validators...)
	add("openapi", roleYAML, k.OpenAPI["path"])
	for _, patch := range patchesOf(k) {
		add("patches", roleYAML, patch.Path)
	}
	for _, replacement := range k.Replacements {
		add("replacements", roleYAML, replacement.Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		add("configMapGenerator", roleEnv, generator.EnvSources...)
		add("configMapGenerator", roleData, filesOf(generator.KvPairSources)...)
	}
	for _, generator := range k.SecretGenerator {
		add("secretGenerator", roleEnv, generator.EnvSources...)
		add("secretGenerator", roleData, filesOf(generator.KvPairSources)...)
	}
	return all
}

// patchesOf lists the patches of every form. A strategic merge patch is either a path or a text, and so is given as both.
//
//nolint:staticcheck // Kustomize still builds the deprecated forms.
func patchesOf(k *types.Kustomization) []types.Patch {
	patches := slices.Concat(k.Patches, k.PatchesJson6902)
	for _, patch := range k.PatchesStrategicMerge {
		patches = append(patches, types.Patch{Path: string(patch), Patch: string(patch)})
	}
	return patches
}

// filesOf drops the keys from a generator's files, which have the form [key=]path.
func filesOf(sources types.KvPairSources) []string {
	names := slices.Clone(sources.FileSources)
	for i, name := range names {
		if _, file, hasKey := strings.Cut(name, "="); hasKey && !remoteReference.MatchString(name) {
			names[i] = file
		}
	}
	return names
}
