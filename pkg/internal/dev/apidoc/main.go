// Command apidoc writes the API reference to the given directory: an index, and one page for each API group. It reads the
// resources from the API server's registry, and the fields from the Go types and their OpenAPI definitions.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const notice = "<!-- Generated from pkg/apis by make generate. Do not edit. -->\n\n"

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "Usage: apidoc DIR")
		os.Exit(2)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func write(dir string) error {
	groups, err := servedGroups()
	if err != nil {
		return err
	}
	pages := map[string]string{"README.md": index(groups)}
	for _, group := range groups {
		pages[pageOf(group.version)] = groupPage(group, groups)
	}
	for name, page := range pages {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(notice+page), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func index(groups []group) string {
	var page strings.Builder
	page.WriteString("# API reference\n\nThese pages describe every kind, subresource and field of convoy's API. There is one page for each API group.\n" +
		"You can read the same descriptions with `kubectl explain`, for example `kubectl explain release.lifecycle.preSync`.\n\n")
	page.WriteString("| API version | Kinds |\n|---|---|\n")
	for _, group := range groups {
		var kinds []string
		for _, resource := range group.resources {
			if !resource.isSubresource() {
				kinds = append(kinds, link(resource.goType, pageOf(group.version)))
			}
		}
		fmt.Fprintf(&page, "| [%s](%s) | %s |\n", group.version, pageOf(group.version), strings.Join(kinds, ", "))
	}
	page.WriteString("\n## Field types\n\n" +
		"- A `duration` is a string such as `90s` or `1h30m`.\n" +
		"- A `time` is a string in RFC 3339 format, such as `2026-03-01T12:00:00Z`.\n" +
		"- A `bytes` value is a base64-encoded string.\n" +
		"- A type that is followed by a package in parentheses, such as `ObjectMeta (meta/v1)`, is defined by Kubernetes.\n")
	return page.String()
}
