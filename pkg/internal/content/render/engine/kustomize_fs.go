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
	"github.com/convoy-release/convoy/pkg/internal/content/errtext"
)

// mountPoint is the directory at which Kustomize sees the source. It is not "/", because "/.." is the same as "/", so a path that
// points outside the source would silently resolve to a path inside it.
const mountPoint = "/.source"

var (
	errRemote     = errors.New("URLs and remote bases are not supported; commit a copy of the files, or add the source to the Release's spec.additional")
	errHelmCharts = errors.New("helmCharts is not supported; add the chart to the Release's spec.additional, or use a plugin")
)

// remoteReference matches the references that Kustomize would download or clone.
var remoteReference = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][a-z0-9-]*@[^\s/:]*[/:])`)

// fileRole says how a kustomization uses a file.
type fileRole int

const (
	roleUnknown fileRole = iota
	roleYAML
	roleEnv
	// roleData is a file that becomes the data of a ConfigMap or a Secret, so its bytes must not be changed.
	roleData
)

// kustomizeFS presents the source to Kustomize as a file system. It checks each kustomization when Kustomize reads it, and
// applies the content's options to the top-level kustomization.
type kustomizeFS struct {
	// FileSystem is an empty file system. It provides the methods that a build never calls.
	filesys.FileSystem
	src     source
	dir     string
	content *core.KustomizeContent

	roles          map[string]fileRole
	served         map[string][]byte
	kustomizations map[string]*types.Kustomization
	hasSchema      bool
	// firstErr is the error for the first file that ReadFile rejected.
	firstErr error
}

func newKustomizeFS(src source, dir string, content *core.KustomizeContent) *kustomizeFS {
	return &kustomizeFS{
		FileSystem: filesys.MakeFsInMemory(), src: src, dir: dir, content: content,
		roles: map[string]fileRole{}, served: map[string][]byte{}, kustomizations: map[string]*types.Kustomization{},
	}
}

func unmount(absolute string) (string, error) {
	absolute = path.Clean(absolute)
	if !isWithin(absolute, mountPoint) {
		return "", errors.New("the path is outside the source")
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
		if data, err = f.loadKustomization(name, normalizeText(data)); err != nil {
			return nil, f.recordError(fmt.Errorf("%s: %w", name, err))
		}
	case f.roles[name] == roleYAML:
		data = normalizeText(data)
		if err := checkSeparators(data); err != nil {
			return nil, f.recordError(fmt.Errorf("%s: %w", name, err))
		}
		data = asYAMLDocuments(data)
	case f.roles[name] == roleEnv:
		data = normalizeText(data)
	}
	f.served[name] = data
	return data, nil
}

func (f *kustomizeFS) recordError(err error) error {
	if f.firstErr == nil {
		f.firstErr = err
	}
	return err
}

// loadKustomization validates a kustomization, records the roles of the files that it refers to, and returns the text for
// Kustomize to read. For the top-level kustomization, that text includes the content's options.
func (f *kustomizeFS) loadKustomization(name string, text []byte) ([]byte, error) {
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
		// The error omits the URL, because the URL may contain a token.
		if remoteReference.MatchString(ref.path) {
			return nil, fmt.Errorf("%s: %w", ref.field, errRemote)
		}
		// Some fields accept an inline patch or an inline plugin configuration instead of a path.
		if strings.ContainsAny(ref.path, "\n{") {
			continue
		}
		target, err := resolvePath(dir, ref.path)
		if err != nil || path.IsAbs(ref.path) {
			return nil, fmt.Errorf("%s: path %q is outside the source", ref.field, ref.path)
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

// firstDocument returns the first document that is not empty. Kustomize reads only the first document of a file,
// even if it is empty.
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
		return nil, errtext.Simplify(err)
	}
	k.FixKustomization()
	return k, nil
}

// marshalKustomization encodes a kustomization as JSON, and keeps an empty list of resources. Without that list, Kustomize
// rejects a kustomization that has no other fields.
func marshalKustomization(k *types.Kustomization) ([]byte, error) {
	return json.Marshal(struct {
		*types.Kustomization
		Resources []string `json:"resources"`
	}{k, k.Resources})
}

// asYAMLDocuments converts a stream of JSON objects to YAML documents, and returns any other text unchanged. Kustomize reads only
// the first value of a stream, and does not support some of JSON's escape sequences.
func asYAMLDocuments(text []byte) []byte {
	values, isJSON := decodeJSONStream[any](text)
	if !isJSON {
		return text
	}
	documents := make([][]byte, len(values))
	for i, value := range values {
		// Marshal cannot fail for a value that was just decoded from JSON.
		documents[i], _ = json.Marshal(value)
	}
	return bytes.Join(documents, []byte("\n---\n"))
}

type reference struct {
	field, path string
	role        fileRole
}

// referencesOf lists the paths in a kustomization. It omits the paths in the configurations of built-in plugins, because a patch
// can still change them. A URL in such a path fails later, because the child's HTTP transport is offline.
func referencesOf(k *types.Kustomization) []reference {
	var all []reference
	add := func(field string, role fileRole, paths ...string) {
		for _, name := range paths {
			if name != "" {
				all = append(all, reference{field, name, role})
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

// patchesOf lists the patches from all three patch fields. An entry of patchesStrategicMerge is either a path or an inline patch,
// so it is returned as both.
//
//nolint:staticcheck // Kustomize still builds the deprecated forms.
func patchesOf(k *types.Kustomization) []types.Patch {
	patches := slices.Concat(k.Patches, k.PatchesJson6902)
	for _, patch := range k.PatchesStrategicMerge {
		patches = append(patches, types.Patch{Path: string(patch), Patch: string(patch)})
	}
	return patches
}

// filesOf returns the paths of a generator's files. Each entry has the form [key=]path.
func filesOf(sources types.KvPairSources) []string {
	names := slices.Clone(sources.FileSources)
	for i, name := range names {
		if _, file, hasKey := strings.Cut(name, "="); hasKey && !remoteReference.MatchString(name) {
			names[i] = file
		}
	}
	return names
}
