package engine

import (
	"io/fs"
	"math"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/ciphertext"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// SOPSMetadataField replaces the field "sops" in the objects of BuildAsFlux. That function has no keys, so it builds an encrypted
// file with a placeholder for each encrypted value.
const SOPSMetadataField = "sopsMetadata"

var sopsKey = regexp.MustCompile(`(?m)(^|^\s*")sops("?:)`)

// BuildAsFlux builds a directory of a user's own checkout with "compatibility: Flux", but does not replace variables. It runs in
// the calling process and without limits, so a controller must not use it.
func BuildAsFlux(checkout fs.FS, content *core.KustomizeContent) ([]*unstructured.Unstructured, error) {
	dir, err := CleanPath(content.Path)
	if err != nil {
		return nil, err
	}
	src, out := &checkoutSource{files: checkout}, &collector{limits: Limits{Objects: math.MaxInt, Bytes: math.MaxInt64}}
	if err = renderAsFlux(src, dir, content, out); src.listErr != nil {
		return nil, src.listErr
	} else if err != nil {
		return nil, err
	}
	objects, _, err := (&Output{Objects: out.objects}).Decode()
	return objects, err
}

// checkoutSource reads a directory on disk.
type checkoutSource struct {
	files fs.FS
	// listErr is set if a listing is incomplete.
	listErr error
}

func (c *checkoutSource) Read(name string) ([]byte, bool) {
	data, err := fs.ReadFile(c.files, name)
	text := normalizeText(data)
	if _, isEncrypted := encryptedFormat(name, text); isEncrypted {
		data = sopsKey.ReplaceAll(ciphertext.WithPlaceholders(text), []byte("${1}"+SOPSMetadataField+"${2}"))
	}
	return data, err == nil
}

func (c *checkoutSource) Stat(name string) PathKind {
	switch info, err := fs.Stat(c.files, name); {
	case err != nil:
		return PathMissing
	case info.IsDir():
		return PathDirectory
	}
	return PathFile
}

func (c *checkoutSource) List(path string) (contents filetree.Contents) {
	err := fs.WalkDir(c.files, path, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink && c.Stat(name) == PathDirectory:
			// The recursion ends, because the operating system limits the number of symlinks in a path.
			contents.Files = append(contents.Files, c.List(name).Files...)
		case !entry.IsDir():
			contents.Files = append(contents.Files, name)
		}
		return nil
	})
	if err != nil {
		c.listErr = err
	}
	return contents
}
