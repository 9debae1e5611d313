package fetch

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
)

var web1 = Selector{Name: "web", Version: "1.0.0"}

func chartsAt(url string) Remote {
	return Remote{Kind: HelmRegistry, URL: url, InsecureSkipVerify: true}
}

// repositoryOf holds version 1.0.0 of the chart web.
func repositoryOf(t *testing.T, edits ...func(*fetchtest.Entry)) *fetchtest.ChartRepository {
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a": "1"}), edits...)
	return charts
}

func locatedAt(url string) func(*fetchtest.Entry) {
	return func(entry *fetchtest.Entry) { entry.URLs = []string{url} }
}

const helmsIndex = `apiVersion: v1
entries:
  db:
  - description: |
      A text with what looks like a chart:
      web:
    urls: [db.tgz]
    version: 1.10
  web:
  - {version: 1.2.0, urls: [a.tgz]}
  - {version: v1.10.0+build, urls: [b.tgz]}
  - {version: 2.0.0-rc.1, urls: [c.tgz]}
  - {version: 3.0.0, urls: []}
  - {version: nightly, urls: [d.tgz]}
  -
generated: "2026-01-01T00:00:00Z"
`

func TestAnIndexPicksAVersion(t *testing.T) {
	charts, err := parseIndex([]byte(helmsIndex))
	require.NoError(t, err)
	for name, test := range map[string]struct{ chart, version, want, wantErr string }{
		"a version gives itself":              {chart: "web", version: "1.2.0", want: "1.2.0"},
		"a v and a build may be left out":     {chart: "web", version: "1.10.0", want: "v1.10.0+build"},
		"a range gives its highest":           {chart: "web", version: "^1", want: "v1.10.0+build"},
		"no version gives no prerelease":      {chart: "web", want: "v1.10.0+build"},
		"a range may admit prereleases":       {chart: "web", version: ">=1.0.0-0", want: "2.0.0-rc.1"},
		"a version like a number stays whole": {chart: "db", want: "1.10"},
		"a missing chart is named":            {chart: "cache", wantErr: `chart "cache" is not in the index`},
		"an unmatched range is named":         {chart: "web", version: "3.x", wantErr: `no version of chart "web" in the index matches "3.x"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := charts.Resolve(Selector{Name: test.chart, Version: test.version})
			if test.wantErr != "" {
				require.EqualError(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got.Revision)
		})
	}
}

func TestAnIndexMayBeWrittenInAnyStyle(t *testing.T) {
	const plain = "apiVersion: v1\nentries:\n  db:\n  - {version: 1.0.0, urls: [a]}\n  web:\n  - {version: 1.0.0, urls: [a]}\n"
	want := index{"db": {"1.0.0": {Revision: "1.0.0", Name: "db", url: "a"}}, "web": {"1.0.0": {Revision: "1.0.0", Name: "web", url: "a"}}}
	for name, text := range map[string]string{
		"as Helm writes it":    plain,
		"as Windows saves it":  "\ufeff---\r\n" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"in JSON":              `{"apiVersion": "v1", "entries": {"db": [{"version": "1.0.0", "urls": ["a"]}], "web": [{"version": "1.0.0", "urls": ["a"]}]}}`,
		"with anchors":         "apiVersion: v1\nentries:\n  db:\n  - &same {version: 1.0.0, urls: [a]}\n  web:\n  - *same\n",
		"with deeper indents":  strings.ReplaceAll(plain, "  ", "    "),
		"with more at its end": plain + "serverInfo:\n  other:\n  - {version: 1.0.0, urls: [a]}\n",
	} {
		got, err := parseIndex([]byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	assert.True(t, new(indexFile).decodeByChart([]byte(helmsIndex)), "Helm's layout needs no parse of the whole")
	for _, text := range []string{"", "<html>sign in</html>", "{}"} {
		_, err := parseIndex([]byte(text))
		require.ErrorIs(t, err, errNotIndex, text)
	}
}

func TestAnUnchangedIndexAndChartAreDownloadedOnce(t *testing.T) {
	charts, c := repositoryOf(t), newClient(t)
	s := fetchtest.Serve(t, charts)
	remote := chartsAt(s.URL + "/stable?signature=1")
	for range 2 {
		snapshot, err := get(t, c, remote, Selector{Name: "web"})
		require.NoError(t, err)
		assert.Equal(t, "1", texts(snapshot)["templates/a"])
	}
	assert.NotEmpty(t, s.Requests("/stable/index.yaml")[1].Header.Get("If-None-Match"))
	require.Len(t, s.Requests(".tgz"), 1)
	assert.Equal(t, "/stable/web-1.0.0.tgz?signature=1", s.Requests(".tgz")[0].RequestURI)

	charts.Add("web", "1.1.0", fetchtest.Chart(t, "web", "1.1.0", nil))
	snapshot, err := get(t, c, remote, Selector{Name: "web"})
	require.NoError(t, err)
	assert.Equal(t, "1.1.0", snapshot.Revision)
}

func TestAChartIsCheckedAgainstItsEntry(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*fetchtest.Entry)
		want error
	}{
		"an entry needs no digest":   {func(e *fetchtest.Entry) { e.Digest = "" }, nil},
		"a digest may name its kind": {func(e *fetchtest.Entry) { e.Digest = "sha256:" + e.Digest }, nil},
		"another digest is refused":  {func(e *fetchtest.Entry) { e.Digest = strings.Repeat("0", 64) }, errDigest},
		"a local file is refused":    {locatedAt("file://" + t.TempDir()), errChartURL},
		"a page is no archive":       {locatedAt("index.yaml"), errNotArchive},
		"a dead link is explained":   {locatedAt("gone.tgz"), statusError(http.StatusNotFound)},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := get(t, newClient(t), chartsAt(fetchtest.Serve(t, repositoryOf(t, test.edit)).URL), web1)
			require.ErrorIs(t, err, test.want)
		})
	}
}

// redirectCharts serves an index, and sends those who want a chart elsewhere.
func redirectCharts(charts http.Handler, to string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".tgz" {
			http.Redirect(w, r, to+r.URL.Path, http.StatusFound)
		} else {
			charts.ServeHTTP(w, r)
		}
	})
}

func TestCredentialsGoToAnotherHostOnlyIfAsked(t *testing.T) {
	for name, test := range map[string]struct {
		redirect, pass, plain, wantSent bool
	}{
		"not where the index points":       {},
		"not across a redirect":            {redirect: true},
		"where the index points, if asked": {pass: true, wantSent: true},
		"across a redirect, if asked":      {redirect: true, pass: true, wantSent: true},
		"never without TLS":                {pass: true, plain: true},
	} {
		t.Run(name, func(t *testing.T) {
			other := fetchtest.ServeTLS(t, repositoryOf(t))
			if test.plain {
				other = fetchtest.Serve(t, repositoryOf(t))
			}
			var own http.Handler = repositoryOf(t, locatedAt(other.URL+"/web-1.0.0.tgz"))
			if test.redirect {
				own = redirectCharts(repositoryOf(t), other.URL)
			}
			remote := chartsAt("https://ann:" + password + "@" + fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, own)).Host())
			remote.PassCredentials = test.pass
			_, err := get(t, newClient(t), remote, web1)
			require.NoError(t, err)
			header := other.Requests(".tgz")[0].Header
			assert.Equal(t, test.wantSent, header.Get("Authorization") != "")
			assert.Empty(t, header.Get("Referer"))
		})
	}
}

func TestAChartRepositoryTakesABearerToken(t *testing.T) {
	remote := chartsAt(fetchtest.ServeTLS(t, fetchtest.RequireToken(password, "", repositoryOf(t))).URL)
	_, err := get(t, newClient(t), remote, web1)
	require.ErrorIs(t, err, statusError(http.StatusUnauthorized))
	remote.Token = password
	_, err = get(t, newClient(t), remote, web1)
	require.NoError(t, err)
}

func TestAnIndexMayPointIntoARegistry(t *testing.T) {
	registry := fetchtest.NewRegistry(t)
	registry.PushChart("charts/web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a": "1"}))
	charts := repositoryOf(t, locatedAt("oci://"+fetchtest.ServeTLS(t, registry).Host()+"/charts/web:1.0.0"))
	snapshot, err := get(t, newClient(t), chartsAt(fetchtest.Serve(t, charts).URL), web1)
	require.NoError(t, err)
	assert.Equal(t, "1", texts(snapshot)["templates/a"])
}

func readArchive(t *testing.T, c *Client, archive []byte) (*snapshot, error) {
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", archive)
	return get(t, c, chartsAt(fetchtest.Serve(t, charts).URL), web1)
}

func TestAnArchiveStaysWithinItself(t *testing.T) {
	for name, test := range map[string]struct {
		entries  map[string]string
		want     string
		isBroken bool
		wantErr  string
	}{
		"a symlink within is followed":      {entries: map[string]string{"web/z": "-> Chart.yaml"}, want: "chart"},
		"a hard link within is followed":    {entries: map[string]string{"web/z": "=> web/Chart.yaml"}, want: "chart"},
		"a path may be spelt loosely":       {entries: map[string]string{`./web\z`: "loose"}, want: "loose"},
		"a path may not go up":              {entries: map[string]string{"web/../../z": "1"}, wantErr: `entry "web/../../z" is not a path within`},
		"a path may not be absolute":        {entries: map[string]string{"/z": "1"}, wantErr: `entry "/z" is not a path within`},
		"a symlink may not leave the chart": {entries: map[string]string{"web/z": "-> ../beside", "beside": "1"}, isBroken: true},
		"a symlink may not be absolute":     {entries: map[string]string{"web/z": "-> /outside"}, isBroken: true},
		"a hard link may not leave":         {entries: map[string]string{"web/z": "=> ../outside"}, wantErr: "hard link to no file of the archive"},
		"nothing is written through a link": {entries: map[string]string{"web/y": "-> ../..", "web/y/z": "1"}, wantErr: "both a directory and a file or a link"},
	} {
		t.Run(name, func(t *testing.T) {
			test.entries["web/Chart.yaml"] = "chart"
			snapshot, err := readArchive(t, newClient(t), fetchtest.Tarball(t, "", test.entries))
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			if test.isBroken {
				assert.Equal(t, []BrokenLink{{"z", LinkEscapes}}, snapshot.BrokenLinks)
				assert.NotContains(t, snapshot.Files, "z")
				return
			}
			assert.Equal(t, map[string]string{"Chart.yaml": "chart", "z": test.want}, texts(snapshot))
		})
	}
}

func TestALargeArchiveIsRefused(t *testing.T) {
	part := strings.Repeat("x", 300<<10)
	many, linked := map[string]string{}, map[string]string{"a": part}
	for i := range 3000 {
		many[fmt.Sprint(i)] = ""
	}
	for i := range 4 {
		linked[fmt.Sprint("link", i)] = "=> a"
	}
	var announced bytes.Buffer
	require.NoError(t, tar.NewWriter(&announced).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 40}))

	for name, archive := range map[string][]byte{
		"by its header, before the rest is read": announced.Bytes(),
		"by its files together":                  fetchtest.Tarball(t, "", map[string]string{"a": part, "b": part, "c": part, "d": part}),
		"by its number of files":                 fetchtest.Tarball(t, "", many),
		"by what its links come to":              fetchtest.Tarball(t, "", linked),
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.options.MaxSize = 1 << 20
			_, err := readArchive(t, c, archive)
			require.ErrorContains(t, err, "exceeds the limit of 1 MiB unpacked")
		})
	}
}

// Optional values files go by fs.ErrNotExist, and would be left out of a render.
func TestOnlyAMissingPathIsErrNotExist(t *testing.T) {
	c, remote := newClient(t), chartsAt(fetchtest.Serve(t, repositoryOf(t)).URL)
	version := Version{Name: "web", url: "web-1.0.0.tgz"}
	_, err := readFiles(t.Context(), c, remote, version, "absent")
	require.ErrorIs(t, err, fs.ErrNotExist)

	c.Forget(remote.Key)
	require.NoError(t, os.Remove(c.options.Dir))
	_, err = readFiles(t.Context(), c, remote, version, "Chart.yaml")
	require.Error(t, err)
	require.NotErrorIs(t, err, fs.ErrNotExist)
}
