package chartrepo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const helmIndex = `apiVersion: v1
entries:
  db:
  - description: |
      A text with what looks like a chart:
      web:
    urls: [db.tgz]
    version: 1.10
  web:
  - {version: 1.2.0, urls: [a.tgz], digest: AB}
  - {version: v1.10.0+build, urls: [b.tgz]}
  - {version: 2.0.0-rc.1, urls: [c.tgz]}
  - {version: 3.0.0, urls: []}
  - {version: nightly, urls: [d.tgz]}
  -
generated: "2026-01-01T00:00:00Z"
`

func TestIndexResolvesVersions(t *testing.T) {
	charts, err := parseIndex([]byte(helmIndex))
	require.NoError(t, err)
	for name, test := range map[string]struct{ chart, version, want, wantErr string }{
		"an exact version is selected":                 {chart: "web", version: "1.2.0", want: "1.2.0"},
		"the v prefix and build metadata are optional": {chart: "web", version: "1.10.0", want: "v1.10.0+build"},
		"a range selects the highest match":            {chart: "web", version: "^1", want: "v1.10.0+build"},
		"an empty version skips prereleases":           {chart: "web", want: "v1.10.0+build"},
		"a range can include prereleases":              {chart: "web", version: ">=1.0.0-0", want: "2.0.0-rc.1"},
		"version 1.10 is not parsed as a number":       {chart: "db", want: "1.10"},
		"a missing chart is an error":                  {chart: "cache", wantErr: `chart "cache" is not in the index`},
		"a range without a match is an error":          {chart: "web", version: "3.x", wantErr: `no version of chart "web" in the index matches "3.x"`},
		"a version may have its digest":                {chart: "web", version: "1.2.0@sha256:ab", want: "1.2.0"},
		"another digest is an error": {
			chart: "web", version: "1.2.0@sha256:cd",
			wantErr: `the index does not list version 1.2.0 of "web" with the digest sha256:cd; if the chart was pushed again, select its new digest`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := charts.Resolve(upstream.Selector{Name: test.chart, Version: test.version})
			if test.wantErr != "" {
				require.EqualError(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got.Revision)
		})
	}
}

func TestParseIndexAcceptsAnyYAMLStyle(t *testing.T) {
	const plain = "apiVersion: v1\nentries:\n  db:\n  - {version: 1.0.0, urls: [a]}\n  web:\n  - {version: 1.0.0, urls: [a]}\n"
	want := index{"db": {"1.0.0": {Revision: "1.0.0", Name: "db", URL: "a"}}, "web": {"1.0.0": {Revision: "1.0.0", Name: "web", URL: "a"}}}
	for name, text := range map[string]string{
		"as written by Helm":      plain,
		"with a BOM and CRLF":     "\ufeff---\r\n" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"in JSON":                 `{"apiVersion": "v1", "entries": {"db": [{"version": "1.0.0", "urls": ["a"]}], "web": [{"version": "1.0.0", "urls": ["a"]}]}}`,
		"with anchors":            "apiVersion: v1\nentries:\n  db:\n  - &same {version: 1.0.0, urls: [a]}\n  web:\n  - *same\n",
		"with deeper indents":     strings.ReplaceAll(plain, "  ", "    "),
		"with keys after entries": plain + "serverInfo:\n  other:\n  - {version: 1.0.0, urls: [a]}\n",
	} {
		got, err := parseIndex([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	assert.True(t, new(indexFile).decodeByChart([]byte(helmIndex)), "an index written by Helm must be decoded one chart at a time")
	for _, text := range []string{"", "<html>sign in</html>", "{}"} {
		_, err := parseIndex([]byte(text))
		require.ErrorIs(t, err, errNotIndex, text)
	}
}

func FuzzIndex(f *testing.F) {
	f.Add(helmIndex)
	f.Add("apiVersion: v1\nentries:\n  db:\n  - &same {version: 1.0.0, urls: [a]}\n  web:\n  - *same\n")
	f.Add(`{"apiVersion": "v1", "entries": {"db": [{"version": "1.0.0", "urls": ["a"], "digest": "AB"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var full, byChart indexFile
		if yaml.Unmarshal([]byte(text), &full) == nil && byChart.decodeByChart([]byte(text)) {
			require.Equal(t, full, byChart, "decoding one chart at a time must give the same result as decoding the full index")
		}
		charts, _ := parseIndex([]byte(text))
		for name := range charts {
			if version, err := charts.Resolve(upstream.Selector{Name: name}); err == nil {
				require.Equal(t, charts[name][version.Revision], version)
			}
		}
	})
}
