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

// ParseSyncRequest reads a complete SyncRequest, or only its spec, from YAML or JSON.
func ParseSyncRequest(data []byte, target types.NamespacedName) (core.SyncRequestSpec, error) {
	var request core.SyncRequest
	document, err := toJSON(data)
	if err != nil {
		return request.Spec, err
	}
	var top mapping
	switch {
	case json.Unmarshal(document, &top) != nil:
		err = errors.New("expected a mapping that contains a SyncRequest or the spec of a SyncRequest")
	case top == nil:
		err = errors.New("the input is empty; to sync with the default options, use {}")
	case top["spec"] == nil && top["kind"] == nil && top["apiVersion"] == nil:
		err = decodeStrictly(document, &request.Spec)
	default:
		decodeErr := decodeStrictly(document, &request)
		err = cmp.Or(checkTarget(request.TypeMeta, &request, "SyncRequest", target), decodeErr)
	}
	return request.Spec, err
}

// ParseResource reads KIND[.GROUP]/[NAMESPACE/]NAME, or Argo CD's GROUP:KIND:[NAMESPACE/]NAME.
func ParseResource(arg string) (core.ResourceSelector, error) {
	selector := core.ResourceSelector{Group: "*"}
	var rest string
	// An object's name can contain colons, so treat the argument as Argo CD's form only if the first colon comes before any
	// slash.
	if parts := strings.SplitN(arg, ":", 3); len(parts) == 3 && !strings.Contains(parts[0], "/") {
		selector.Group, selector.Kind, rest = parts[0], parts[1], parts[2]
	} else {
		selector.Kind, rest, _ = strings.Cut(arg, "/")
		if kind, group, found := strings.Cut(selector.Kind, "."); found {
			selector.Kind, selector.Group = kind, group
		}
	}
	selector.Name = rest
	if namespace, name, found := strings.Cut(rest, "/"); found {
		selector.Namespace, selector.Name = namespace, name
	}
	if selector.Kind == "" || selector.Name == "" || strings.Contains(selector.Name, "/") {
		return selector, fmt.Errorf("%q must have the form KIND[.GROUP]/[NAMESPACE/]NAME or GROUP:KIND:[NAMESPACE/]NAME, such as Deployment/web", arg)
	}
	return selector, nil
}

// ReadManifests returns the text of a file, or the text of each YAML and JSON file in a directory and its subdirectories. It
// skips hidden subdirectories.
func ReadManifests(root string) ([]string, error) {
	// WalkDir does not follow a root that is a symbolic link.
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
		// A request without manifests would sync the content of the Release's source instead.
		err = fmt.Errorf("no manifests found in %s", root)
	}
	return texts, err
}

// readText returns the text of a file as UTF-8. Other encodings are converted or rejected here, because the JSON encoder would
// silently replace invalid bytes.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	data, err = text.Decode(path, data)
	return string(data), err
}
