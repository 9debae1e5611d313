package engine

import (
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// SOPSMetadataField replaces the field "sops" in the objects of BuildAsFlux. That function has no keys, so it builds an encrypted
// file with a placeholder for each encrypted value.
const SOPSMetadataField = "sopsMetadata"

// encryptedPlaceholder begins each placeholder. It has no punctuation, so Kustomize's replacements cannot split it at a delimiter.
const encryptedPlaceholder = "convoy0encrypted0value0"

var (
	sopsKey   = regexp.MustCompile(`(?m)(^|^\s*")sops("?:)`)
	sopsValue = regexp.MustCompile(`ENC\[AES256_GCM,[^\]\n]*\]?`)
)

// IsEncrypted reports whether a text contains ciphertext of SOPS, or the placeholder that BuildAsFlux puts in its place.
func IsEncrypted(text string) bool {
	// A secretGenerator encodes its values.
	decoded, _ := base64.StdEncoding.DecodeString(text)
	text += string(decoded)
	return strings.Contains(text, encryptedPlaceholder) || sopsValue.MatchString(text)
}

// FindFields returns the paths of the fields whose key or text matches. path is the path of the value itself. It skips an object
// such as a SopsSecret, whose ciphertext is meant to be deployed, because an operator decrypts it.
func FindFields(path string, value any, matches func(string) bool) (paths []string) {
	switch value := value.(type) {
	case string:
		if matches(value) {
			return []string{path}
		}
	case []any:
		for i, item := range value {
			paths = append(paths, FindFields(fmt.Sprintf("%s[%d]", path, i), item, matches)...)
		}
	case map[string]any:
		if kind, _ := value["kind"].(string); kind != "" && value["sops"] != nil && !needsDecryption(value) {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := strings.TrimPrefix(path+"."+key, ".")
			paths = slices.Concat(paths, FindFields(field, key, matches), FindFields(field, value[key], matches))
		}
	}
	return paths
}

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
		// The hash keeps objects with encrypted names apart.
		data = sopsValue.ReplaceAllFunc(text, func(value []byte) []byte {
			return fmt.Appendf(nil, "%s%08x", encryptedPlaceholder, crc32.ChecksumIEEE(value))
		})
		data = sopsKey.ReplaceAll(data, []byte("${1}"+SOPSMetadataField+"${2}"))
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
