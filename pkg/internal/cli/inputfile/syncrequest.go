package inputfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ParseSyncRequest reads a SyncRequest for a Release, or its spec alone, from YAML or JSON.
func ParseSyncRequest(data []byte, target types.NamespacedName) (core.SyncRequestSpec, error) {
	var request core.SyncRequest
	document, err := toJSON(data)
	if err != nil {
		return request.Spec, err
	}
	var top mapping
	switch {
	case json.Unmarshal(document, &top) != nil:
		err = errors.New("expected a mapping: a SyncRequest, or its spec")
	case top == nil:
		err = errors.New("it is empty; for a plain sync, write {}")
	case top["spec"] == nil && top["kind"] == nil && top["apiVersion"] == nil:
		err = decodeStrictly(document, &request.Spec)
	default:
		decoding := decodeStrictly(document, &request)
		err = cmp.Or(checkTarget(request.TypeMeta, &request, "SyncRequest", target), decoding)
	}
	return request.Spec, err
}

// ParseResource reads KIND[.GROUP]/[NAMESPACE/]NAME, or Argo CD's GROUP:KIND:[NAMESPACE/]NAME.
func ParseResource(typed string) (core.ResourceSelector, error) {
	selector := core.ResourceSelector{Group: "*"}
	var rest string
	// A name may hold colons, but only after the slash.
	if parts := strings.SplitN(typed, ":", 3); len(parts) == 3 && !strings.Contains(parts[0], "/") {
		selector.Group, selector.Kind, rest = parts[0], parts[1], parts[2]
	} else {
		selector.Kind, rest, _ = strings.Cut(typed, "/")
		if kind, group, found := strings.Cut(selector.Kind, "."); found {
			selector.Kind, selector.Group = kind, group
		}
	}
	selector.Name = rest
	if namespace, name, found := strings.Cut(rest, "/"); found {
		selector.Namespace, selector.Name = namespace, name
	}
	if selector.Kind == "" || selector.Name == "" || strings.Contains(selector.Name, "/") {
		return selector, fmt.Errorf("%q is neither KIND[.GROUP]/[NAMESPACE/]NAME nor GROUP:KIND:[NAMESPACE/]NAME", typed)
	}
	return selector, nil
}

// ReadManifests returns the text of a file, or of each YAML and JSON file in and below a directory.
func ReadManifests(root string) ([]string, error) {
	// The walk would not follow a link at its root.
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	var texts []string
	err = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case entry.IsDir() || path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			return nil
		}
		text, err := readText(path)
		texts = append(texts, text)
		return err
	})
	if err == nil && strings.TrimSpace(strings.Join(texts, "")) == "" {
		// A request with no manifests would deliver the source's content instead.
		err = fmt.Errorf("%s holds no manifests", root)
	}
	return texts, err
}

// readText returns UTF-8, as JSON would silently replace any other bytes.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, err = text.Decode(path, data)
	return string(data), err
}
