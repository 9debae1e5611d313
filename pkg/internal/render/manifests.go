package render

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

func (m *Manifests) render(files map[string][]byte, out *collector) error {
	paths := m.Paths
	if len(paths) == 0 {
		paths = []string{"."}
	}
	read := sets.New[string]()
	for _, given := range paths {
		names, err := m.find(files, given)
		if err != nil {
			return err
		}
		for _, name := range names {
			if read.Has(name) {
				continue
			}
			read.Insert(name)
			if err := out.addFile(name, files[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// find lists the manifest files that a path names. To find none is an error, lest a wrong path prune everything.
func (m *Manifests) find(files map[string][]byte, given string) ([]string, error) {
	name, err := cleanPath(given)
	if err != nil {
		return nil, err
	}
	if _, isFile := files[name]; isFile {
		if !isManifest(name) {
			return nil, fmt.Errorf("path %q is not a .yaml, .yml or .json file", name)
		}
		return []string{name}, nil
	}

	under := filesUnder(files, name)
	if len(under) == 0 {
		return nil, fmt.Errorf("path %q does not exist in the source", name)
	}
	var found []string
	hint := ""
	for _, relative := range under {
		switch {
		case !isManifest(relative):
		case m.Recurse || !strings.Contains(relative, "/"):
			found = append(found, path.Join(name, relative))
		default:
			hint = "; its subdirectories do, and are read only with recurse"
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("directory %q holds no .yaml, .yml or .json file%s", name, hint)
	}
	return found, nil
}

func isManifest(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".yaml" || extension == ".yml" || extension == ".json"
}
