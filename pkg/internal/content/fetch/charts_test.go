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

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/chartrepo"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

var webVersion1 = upstream.Selector{Name: "web", Version: "1.0.0"}

func chartsAt(url string) upstream.Remote {
	return upstream.Remote{Kind: upstream.HelmRegistry, URL: url, InsecureSkipVerify: true}
}

// newWebChartRepository returns a repository that contains version 1.0.0 of the chart "web".
func newWebChartRepository(t *testing.T, edits ...func(*fetchtest.Entry)) *fetchtest.ChartRepository {
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a": "1"}), edits...)
	return charts
}

func locatedAt(url string) func(*fetchtest.Entry) {
	return func(entry *fetchtest.Entry) { entry.URLs = []string{url} }
}

func TestUnchangedIndexAndChartAreDownloadedOnce(t *testing.T) {
	charts, c := newWebChartRepository(t), newClient(t)
	s := fetchtest.Serve(t, charts)
	remote := chartsAt(s.URL + "/stable?signature=1")
	for range 2 {
		snapshot, err := listAndRead(t, c, remote, upstream.Selector{Name: "web"})
		require.NoError(t, err)
		assert.Equal(t, "1", texts(snapshot)["templates/a"])
	}
	assert.NotEmpty(t, s.Requests("/stable/index.yaml")[1].Header.Get("If-None-Match"))
	require.Len(t, s.Requests(".tgz"), 1)
	assert.Equal(t, "/stable/web-1.0.0.tgz?signature=1", s.Requests(".tgz")[0].RequestURI)

	charts.Add("web", "1.1.0", fetchtest.Chart(t, "web", "1.1.0", nil))
	snapshot, err := listAndRead(t, c, remote, upstream.Selector{Name: "web"})
	require.NoError(t, err)
	assert.Equal(t, "1.1.0", snapshot.Revision)
}

func TestChartIsCheckedAgainstItsIndexEntry(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*fetchtest.Entry)
		want error
	}{
		"the digest is optional":                    {func(e *fetchtest.Entry) { e.Digest = "" }, nil},
		"the digest can have a sha256: prefix":      {func(e *fetchtest.Entry) { e.Digest = "sha256:" + e.Digest }, nil},
		"a wrong digest is rejected":                {func(e *fetchtest.Entry) { e.Digest = strings.Repeat("0", 64) }, upstream.ErrDigest},
		"a file URL is rejected":                    {locatedAt("file://" + t.TempDir()), chartrepo.ErrChartURL},
		"a file that is not an archive is rejected": {locatedAt("index.yaml"), filetree.ErrNotArchive},
		"a dead link is reported as HTTP 404":       {locatedAt("gone.tgz"), upstream.StatusError(http.StatusNotFound)},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := listAndRead(t, newClient(t), chartsAt(fetchtest.Serve(t, newWebChartRepository(t, test.edit)).URL), webVersion1)
			require.ErrorIs(t, err, test.want)
		})
	}
}

// redirectCharts serves the index, and redirects requests for chart archives to another server.
func redirectCharts(charts http.Handler, to string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Ext(r.URL.Path) == ".tgz" {
			http.Redirect(w, r, to+r.URL.Path, http.StatusFound)
		} else {
			charts.ServeHTTP(w, r)
		}
	})
}

func TestCredentialsAreSentToAnotherHostOnlyWithPassCredentials(t *testing.T) {
	for name, test := range map[string]struct {
		redirect, pass, plain, wantSent bool
	}{
		"not sent to a URL in the index":                  {},
		"not sent after a redirect":                       {redirect: true},
		"sent to a URL in the index with passCredentials": {pass: true, wantSent: true},
		"sent after a redirect with passCredentials":      {redirect: true, pass: true, wantSent: true},
		"never sent without TLS":                          {pass: true, plain: true},
	} {
		t.Run(name, func(t *testing.T) {
			other := fetchtest.ServeTLS(t, newWebChartRepository(t))
			if test.plain {
				other = fetchtest.Serve(t, newWebChartRepository(t))
			}
			var own http.Handler = newWebChartRepository(t, locatedAt(other.URL+"/web-1.0.0.tgz"))
			if test.redirect {
				own = redirectCharts(newWebChartRepository(t), other.URL)
			}
			remote := chartsAt("https://ann:" + password + "@" + fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, own)).Host())
			remote.PassCredentials = test.pass
			_, err := listAndRead(t, newClient(t), remote, webVersion1)
			require.NoError(t, err)
			header := other.Requests(".tgz")[0].Header
			assert.Equal(t, test.wantSent, header.Get("Authorization") != "")
			assert.Empty(t, header.Get("Referer"))
		})
	}
}

func TestChartRepositoryWithBearerToken(t *testing.T) {
	remote := chartsAt(fetchtest.ServeTLS(t, fetchtest.RequireToken(password, "", newWebChartRepository(t))).URL)
	_, err := listAndRead(t, newClient(t), remote, webVersion1)
	require.ErrorIs(t, err, upstream.StatusError(http.StatusUnauthorized))
	remote.Token = password
	_, err = listAndRead(t, newClient(t), remote, webVersion1)
	require.NoError(t, err)
}

func TestIndexEntryWithOCIURL(t *testing.T) {
	registry := fetchtest.NewRegistry(t)
	registry.PushChart("charts/web", "1.0.0", fetchtest.Chart(t, "web", "1.0.0", map[string]string{"templates/a": "1"}))
	charts := newWebChartRepository(t, locatedAt("oci://"+fetchtest.ServeTLS(t, registry).Host()+"/charts/web:1.0.0"))
	snapshot, err := listAndRead(t, newClient(t), chartsAt(fetchtest.Serve(t, charts).URL), webVersion1)
	require.NoError(t, err)
	assert.Equal(t, "1", texts(snapshot)["templates/a"])
}

func readArchive(t *testing.T, c *Client, archive []byte) (*snapshot, error) {
	charts := fetchtest.NewChartRepository(t)
	charts.Add("web", "1.0.0", archive)
	return listAndRead(t, c, chartsAt(fetchtest.Serve(t, charts).URL), webVersion1)
}

func TestArchiveEntriesCannotPointOutsideTheArchive(t *testing.T) {
	for name, test := range map[string]struct {
		entries  map[string]string
		want     string
		isBroken bool
		wantErr  string
	}{
		"a symlink inside the chart is followed":     {entries: map[string]string{"web/z": "-> Chart.yaml"}, want: "chart"},
		"a hard link inside the chart is followed":   {entries: map[string]string{"web/z": "=> web/Chart.yaml"}, want: "chart"},
		"a path is normalized":                       {entries: map[string]string{`./web\z`: "loose"}, want: "loose"},
		"a path outside the archive is rejected":     {entries: map[string]string{"web/../../z": "1"}, wantErr: `entry "web/../../z" is not a path within`},
		"an absolute path is rejected":               {entries: map[string]string{"/z": "1"}, wantErr: `entry "/z" is not a path within`},
		"a symlink out of the chart is broken":       {entries: map[string]string{"web/z": "-> ../beside", "beside": "1"}, isBroken: true},
		"an absolute symlink is broken":              {entries: map[string]string{"web/z": "-> /outside"}, isBroken: true},
		"a hard link out of the archive is rejected": {entries: map[string]string{"web/z": "=> ../outside"}, wantErr: "hard link to a file that is not in the archive"},
		"an entry below a symlink is rejected":       {entries: map[string]string{"web/y": "-> ../..", "web/y/z": "1"}, wantErr: "both a directory and a file or a link"},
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
				assert.Equal(t, []filetree.BrokenLink{{Name: "z", Problem: filetree.LinkEscapes}}, snapshot.BrokenLinks)
				assert.NotContains(t, snapshot.Files, "z")
				return
			}
			assert.Equal(t, map[string]string{"Chart.yaml": "chart", "z": test.want}, texts(snapshot))
		})
	}
}

func TestArchiveOverTheSizeLimitIsRejected(t *testing.T) {
	part := strings.Repeat("x", 300<<10)
	many, linked := map[string]string{}, map[string]string{"a": part}
	for i := range 3000 {
		many[fmt.Sprint(i)] = ""
	}
	for i := range 4 {
		linked[fmt.Sprint("link", i)] = "=> a"
	}
	var hugeHeader bytes.Buffer
	require.NoError(t, tar.NewWriter(&hugeHeader).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 40}))

	for name, archive := range map[string][]byte{
		"one header declares a huge size":     hugeHeader.Bytes(),
		"the files are too large in total":    fetchtest.Tarball(t, "", map[string]string{"a": part, "b": part, "c": part, "d": part}),
		"there are too many files":            fetchtest.Tarball(t, "", many),
		"hard links expand to too many bytes": fetchtest.Tarball(t, "", linked),
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			c.options.MaxSize = 1 << 20
			_, err := readArchive(t, c, archive)
			require.ErrorContains(t, err, "exceeds the limit of 1 MiB unpacked")
		})
	}
}

// A render skips an optional values file if reading it returns fs.ErrNotExist, so no other failure may match that error.
func TestOnlyAMissingPathIsErrNotExist(t *testing.T) {
	c, remote := newClient(t), chartsAt(fetchtest.Serve(t, newWebChartRepository(t)).URL)
	version := upstream.Version{Name: "web", URL: "web-1.0.0.tgz"}
	_, err := readFiles(t.Context(), c, remote, version, "absent")
	require.ErrorIs(t, err, fs.ErrNotExist)

	c.Forget(remote.Key)
	require.NoError(t, os.Remove(c.options.Dir))
	_, err = readFiles(t.Context(), c, remote, version, "Chart.yaml")
	require.Error(t, err)
	require.NotErrorIs(t, err, fs.ErrNotExist)
}
