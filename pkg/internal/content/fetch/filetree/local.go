package filetree

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// LocalRevision stands for the commit or the version of files that do not come from a server.
const LocalRevision = "local"

// Local describes a tar or tar.gz archive that takes the place of a source.
type Local struct {
	// Source is the name of the source, for messages.
	Source  string
	Archive io.Reader
	IsChart bool
	// Include lists the paths that the archive contains, if it is only a part of the source.
	Include []string
}

// Unpack returns the files of the archive. The caller must close the result.
func (l Local) Unpack(options *upstream.Options) (*Download, error) {
	content, err := Unpack(options, LocalRevision, l.IsChart, func(a *Archive) error { return a.AddTar(l.Archive) })
	if err != nil {
		return nil, err
	}
	download := NewDownload(content, upstream.Version{Revision: LocalRevision, Name: l.Source}, options.MaxSize)
	download.include = l.Include
	return download, nil
}

// IsIncluded reports whether a clean path is at or under one of the included paths. An empty list includes everything.
func IsIncluded(name string, include []string) bool {
	return len(include) == 0 || slices.ContainsFunc(include, func(included string) bool { return isWithin(name, path.Clean(included)) })
}

func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// find rejects a path that a partial download says nothing about. If such a path counted as missing, a render could skip an
// optional file, or seem to drop objects.
func (r *Reader) find(given string) (*Node, string, error) {
	name, include := path.Clean(strings.TrimLeft(given, "/")), r.download.include
	leadsToIncluded := slices.ContainsFunc(include, func(included string) bool { return isWithin(path.Clean(included), name) })
	if filepath.IsLocal(name) && !IsIncluded(name, include) && !leadsToIncluded {
		return nil, "", notIncludedError(name)
	}
	return r.resolver.find(given)
}

func notIncludedError(name string) error {
	return fmt.Errorf("path %q is needed, but --include leaves it out", name)
}
