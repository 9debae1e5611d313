package render

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// source is all that an engine sees of the world. Its names are clean paths from its root, which is ".".
type source interface {
	// read returns a file, if there is one.
	read(name string) ([]byte, bool)
	// list returns the names of the files at or under a path, sorted.
	list(path string) []string
}

// memorySource is the files of a Plan.
type memorySource map[string][]byte

func (m memorySource) read(name string) ([]byte, bool) {
	data, found := m[name]
	return data, found
}

func (m memorySource) list(path string) []string {
	var names []string
	for name := range m {
		if isWithin(name, path) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// parentSource is a source that the parent reads on demand. It notes the files that are used.
type parentSource struct {
	ask        asker
	repository int
	used       sets.Set[string]
}

func newParentSource(ask asker, repository int) *parentSource {
	return &parentSource{ask, repository, sets.New[string]()}
}

func (p *parentSource) read(name string) ([]byte, bool) {
	file := p.ask(question{Verb: verbRead, Repository: p.repository, Path: name})
	if file.Found {
		p.used.Insert(name)
	}
	return file.Data, file.Found
}

func (p *parentSource) list(path string) []string {
	return p.ask(question{Verb: verbList, Repository: p.repository, Path: path}).Names
}

// executables lists the files of the whole source that have that mode.
func (p *parentSource) executables() []string {
	return p.ask(question{Verb: verbList, Repository: p.repository, Path: "."}).Executable
}

// keep counts all files at or under a path as used.
func (p *parentSource) keep(path string) {
	p.used.Insert(p.list(path)...)
}

// cleanPath spells a path as a source does.
func cleanPath(given string) (string, error) {
	return resolvePath(".", given)
}

// resolvePath is like cleanPath, for a path that is relative to a directory unless it begins with a slash.
func resolvePath(dir, given string) (string, error) {
	if path.IsAbs(given) {
		dir = "."
	}
	name := path.Join(dir, given)
	if !fs.ValidPath(name) {
		return "", fmt.Errorf("path %q leads out of the source", given)
	}
	return name, nil
}

func isWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// filesUnder lists the files at any depth of a directory, sorted and relative to it.
func filesUnder(src source, dir string) []string {
	if dir == "." {
		return src.list(dir)
	}
	var names []string
	for _, name := range src.list(dir) {
		if relative, ok := strings.CutPrefix(name, dir+"/"); ok {
			names = append(names, relative)
		}
	}
	return names
}

func hasFile(src source, name string) bool {
	return slices.Contains(src.list(name), name)
}

// inWalkOrder compares paths as a walk of sorted directories meets them, which puts a/b before a.b.
func inWalkOrder(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}
