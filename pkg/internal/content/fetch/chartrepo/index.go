package chartrepo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const errNotIndex upstream.SafeError = "the server's response is not the index of a Helm chart repository; check the URL"

// index contains the charts of a repository, keyed by chart name and then by version.
type index map[string]map[string]upstream.Version

type indexFile struct {
	APIVersion string                  `json:"apiVersion" yaml:"apiVersion"`
	Entries    map[string][]indexEntry `json:"entries"    yaml:"entries"`
}

type indexEntry struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest"  yaml:"digest"`
	URLs    []string `json:"urls"    yaml:"urls"`
}

func parseIndex(data []byte) (index, error) {
	data = text.WithoutBOM(data)
	var file indexFile
	if json.Unmarshal(data, &file) != nil && !file.decodeByChart(data) {
		if file = (indexFile{}); yaml.Unmarshal(data, &file) != nil {
			return nil, errNotIndex
		}
	}
	if file.APIVersion == "" {
		return nil, errNotIndex
	}
	charts := index{}
	for name, entries := range file.Entries {
		charts[name] = map[string]upstream.Version{}
		for _, entry := range entries {
			if _, isDuplicate := charts[name][entry.Version]; isDuplicate || len(entry.URLs) == 0 {
				continue
			}
			version := upstream.Version{Revision: entry.Version, Name: name, URL: entry.URLs[0]}
			if entry.Digest != "" {
				version.Digest = "sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
			}
			charts[name][entry.Version] = version
		}
	}
	return charts, nil
}

// chartHeading matches the line that starts a chart's list of versions in an index that Helm has written.
var chartHeading = regexp.MustCompile(`^  [\w"'][^:]*:\r?\n$`)

// decodeByChart decodes an index that has the layout that Helm writes. It decodes one chart at a time, because a YAML parser
// needs many times as much memory as the size of its input. It returns false if the index cannot be decoded this way, for example
// because one chart refers to a YAML anchor in another chart.
func (f *indexFile) decodeByChart(data []byte) bool {
	var piece []byte
	inEntries := false
	for line := range bytes.Lines(data) {
		if inEntries && chartHeading.Match(line) {
			if yaml.Unmarshal(piece, f) != nil {
				return false
			}
			piece = append(piece[:0], "entries:\n"...)
		} else if !bytes.ContainsAny(line[:1], " #\r\n") {
			inEntries = string(bytes.TrimSpace(line)) == "entries:"
		}
		piece = append(piece, line...)
	}
	return yaml.Unmarshal(piece, f) == nil
}

// Resolve accepts a version or a range, which may be followed by "@" and the digest that the chart must have.
func (i index) Resolve(selector upstream.Selector) (upstream.Version, error) {
	var digest string
	selector.Version, digest, _ = strings.Cut(selector.Version, "@")
	version, err := i.find(selector)
	if err == nil && digest != "" && version.Digest != digest {
		return upstream.Version{}, fmt.Errorf("the index does not list %s with the digest %s; if the chart was pushed again, select its new digest", version, digest)
	}
	return version, err
}

func (i index) find(selector upstream.Selector) (upstream.Version, error) {
	versions, found := i[selector.Name]
	if !found {
		return upstream.Version{}, fmt.Errorf("chart %q is not in the index", selector.Name)
	}
	if version, found := versions[selector.Version]; found && selector.Version != "" {
		return version, nil
	}
	wanted := cmp.Or(selector.Version, "*")
	if constraint, err := semver.NewConstraint(wanted); err == nil {
		if name, found := upstream.Highest(constraint, maps.Keys(versions)); found {
			return versions[name], nil
		}
	}
	return upstream.Version{}, fmt.Errorf("no version of chart %q in the index matches %q", selector.Name, wanted)
}
