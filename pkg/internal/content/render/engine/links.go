package engine

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
)

// A broken symlink must fail a render that would have used the symlink's target. Otherwise the objects in the target would be
// missing from the render, and would be pruned.
//
// Reading a broken symlink by name always fails the job. An engine that lists a directory has to check the symlinks in the
// directory itself, and it has to do so while planning. Broken symlinks are not part of the digest of the inputs, so a stored
// render could otherwise be reused and the check would never run.

// firstUsedLink returns, as an error, the first broken symlink for which isUsed returns true. isUsed receives the
// symlink's path relative to dir.
func firstUsedLink(links []filetree.BrokenLink, dir string, isUsed func(relative string) bool) error {
	for _, link := range links {
		if isUsed(relativeTo(dir, link.Name)) {
			return link
		}
	}
	return nil
}

var (
	documentationNames      = strings.Fields("AUTHORS CHANGELOG CODEOWNERS CONTRIBUTING COPYING LICENCE LICENSE MAINTAINERS NOTICE OWNERS README")
	documentationExtensions = strings.Fields(".adoc .md .rst")
	fileNames               = strings.Fields("Dockerfile Makefile")
	fileExtensions          = strings.Fields(`.bak .cfg .conf .crt .css .csv .dockerignore .editorconfig .env .gif .gitattributes .gitignore
		.gitkeep .go .gz .html .ini .jpeg .jpg .js .json .jsonnet .key .libsonnet .lock .log .orig .pdf .pem .png .properties .prov .py
		.sh .sql .svg .tar .tf .tgz .toml .tpl .ts .txt .xml .yaml .yml .zip`)
)

func extensionOf(name string) string {
	return strings.ToLower(path.Ext(name))
}

func isYAMLOrJSON(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, extensionOf(name))
}

func isDocumentation(name string) bool {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return slices.Contains(documentationNames, stem) && !isYAMLOrJSON(name) || slices.Contains(documentationExtensions, extensionOf(name))
}

// mayBeDirectory reports whether the target of a broken symlink may have been a directory. Only the symlink's name
// is known, and directories can have names such as conf.d and v1.2. So it returns true unless the name or its
// extension is well known for files.
func mayBeDirectory(name string) bool {
	return !isDocumentation(name) && !slices.Contains(fileNames, path.Base(name)) && !slices.Contains(fileExtensions, extensionOf(name))
}

// globMayMatchBelow reports whether a glob, in which only ** matches a slash, could match a path below a broken symlink.
func globMayMatchBelow(pattern, link string) bool {
	if !mayBeDirectory(link) {
		return false
	}
	segments, parts := strings.Split(pattern, "/"), strings.Split(link, "/")
	for i, part := range parts[:min(len(parts), len(segments))] {
		// A segment on its own is invalid if a pair of braces or brackets in the pattern contains a slash. Assume a match then.
		if strings.Contains(segments[i], "**") || !doublestar.ValidatePattern(segments[i]) {
			return true
		}
		if !doublestar.MatchUnvalidated(segments[i], part) {
			return false
		}
	}
	return len(segments) > len(parts)
}
