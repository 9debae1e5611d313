package fetch

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

func registryAt(s *fetchtest.Server) upstream.Remote {
	return upstream.Remote{Kind: upstream.OCIRegistry, URL: "oci://" + s.Host() + "/team/", CABundle: s.CA()}
}

func registryOf(t *testing.T) *fetchtest.Registry {
	registry := fetchtest.NewRegistry(t)
	registry.PushBundle("team/web", "1.0.0", map[string]string{"a": "first"})
	return registry
}

func TestARegistryPicksAVersion(t *testing.T) {
	registry, digests := fetchtest.NewRegistry(t), map[string]string{}
	for _, tag := range []string{"1.2.0", "v1.10.0_build", "2.0.0-rc.1", "latest", "20260101"} {
		digests[tag] = registry.PushBundle("team/web", tag, map[string]string{"tag": tag})
	}
	remote := registryAt(fetchtest.ServeTLS(t, registry))
	latest := "latest@" + digests["latest"]

	for name, test := range map[string]struct{ artifact, version, wantTag, wantRevision, wantErr string }{
		"a version gives itself":                  {version: "1.2.0", wantTag: "1.2.0", wantRevision: "1.2.0"},
		"a plus is spelt as Helm does":            {version: "v1.10.0+build", wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"a range gives its highest":               {version: "1.x", wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"no version gives no date nor prerelease": {wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"another tag comes with its digest":       {version: "latest", wantTag: "latest", wantRevision: latest},
		"a digest gives itself":                   {version: digests["1.2.0"], wantTag: "1.2.0", wantRevision: digests["1.2.0"]},
		"a revision can be asked for again":       {version: latest, wantTag: "latest", wantRevision: latest},
		"a missing tag is named":                  {version: "stable", wantErr: `looking up "web": tag "stable" was not found`},
		"a missing digest is not taken on trust":  {version: "sha256:" + strings.Repeat("0", 64), wantErr: `looking up "web": it was not found`},
		"an unmatched range is named":             {version: "3.x", wantErr: `no tag matches the version "3.x"`},
		"a missing artifact is named":             {artifact: "s", wantErr: `looking up "webs": it was not found (HTTP 404)`},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot, err := get(t, newClient(t), remote, upstream.Selector{Name: "web" + test.artifact, Version: test.version})
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.wantTag, texts(snapshot)["tag"])
			assert.Equal(t, test.wantRevision, snapshot.Revision)
		})
	}
}

func TestWhatEachToolPushesIsRead(t *testing.T) {
	type layers = []fetchtest.Layer
	titled := func(title string, data []byte) fetchtest.Layer {
		return fetchtest.Layer{MediaType: oci.MediaTypeImageLayer, Data: data, Annotations: map[string]string{oci.AnnotationTitle: title}}
	}
	files := map[string]string{"Chart.yaml": "1"}
	inDirectory := fetchtest.Tarball(t, "web/", files)
	directory := titled("web", inDirectory)
	directory.Annotations["io.deis.oras.content.unpack"] = "true"

	for name, test := range map[string]struct {
		config     string
		layers     layers
		onlyCharts bool
		want       string
		wantErr    string
	}{
		"helm, with provenance": {config: fetchtest.HelmConfig, want: "Chart.yaml", layers: layers{
			{MediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov", Data: []byte("signature")}, {MediaType: fetchtest.HelmLayer, Data: inDirectory},
		}},
		"flux":                       {config: fetchtest.FluxConfig, layers: layers{{MediaType: fetchtest.FluxLayer, Data: inDirectory}}, want: "web/Chart.yaml"},
		"oras, of files":             {layers: layers{titled("web/Chart.yaml", []byte("1"))}, want: "web/Chart.yaml"},
		"oras, of a directory":       {layers: layers{directory}, want: "web/Chart.yaml"},
		"oras, of an archive":        {layers: layers{titled("web.tgz", inDirectory)}, want: "web/Chart.yaml"},
		"oras, of a declared chart":  {layers: layers{titled("web.tgz", inDirectory)}, onlyCharts: true, want: "Chart.yaml"},
		"a later layer wins":         {layers: layers{titled("a", []byte("0")), titled("a", []byte("1"))}, want: "a"},
		"a title may not leave":      {layers: layers{titled("../a", []byte("1"))}, wantErr: "is not a path within"},
		"an artifact must hold some": {layers: layers{{MediaType: oci.MediaTypeEmptyJSON, Data: []byte("{}")}}, wantErr: "no layer with files"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := fetchtest.NewRegistry(t)
			registry.Push("team/web", "1.0.0", test.config, test.layers...)
			remote := registryAt(fetchtest.ServeTLS(t, registry))
			remote.OnlyCharts = test.onlyCharts
			snapshot, err := get(t, newClient(t), remote, web1)
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, map[string]string{test.want: "1"}, texts(snapshot))
		})
	}
}

func TestACorruptLayerIsRefused(t *testing.T) {
	registry := fetchtest.NewRegistry(t)
	registry.Push("team/web", "1.0.0", "", fetchtest.Layer{Data: []byte("right"), Annotations: map[string]string{oci.AnnotationTitle: "a"}})
	corrupting := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			registry.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		registry.ServeHTTP(whole, r)
		_, _ = w.Write(bytes.ToUpper(whole.Body.Bytes()))
	})
	_, err := get(t, newClient(t), registryAt(fetchtest.ServeTLS(t, corrupting)), web1)
	require.ErrorIs(t, err, upstream.ErrDigest)
}

func TestARegistryTakesEachKindOfCredentials(t *testing.T) {
	const token, denied = "token-" + password, "authentication failed"
	realm := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, fetchtest.GiveToken(token)))
	bearer := fetchtest.ServeTLS(t, fetchtest.RequireToken(token, realm.URL, registryOf(t)))
	basic := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, registryOf(t)))
	public := fetchtest.ServeTLS(t, fetchtest.RequireToken(token, fetchtest.ServeTLS(t, fetchtest.GiveToken(token)).URL, registryOf(t)))
	docker := func(host string) string {
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ann:"+password)))
	}

	for name, test := range map[string]struct {
		server  *fetchtest.Server
		given   upstream.Remote
		wantErr string
	}{
		"a password is sent":                {server: basic, given: upstream.Remote{Username: "ann", Password: password}},
		"a password buys a token":           {server: bearer, given: upstream.Remote{Username: "ann", Password: password}},
		"a token is sent":                   {server: bearer, given: upstream.Remote{Token: token}},
		"a token may be free":               {server: public},
		"Docker's entry is used":            {server: bearer, given: upstream.Remote{DockerConfig: docker(bearer.Host())}},
		"Docker's entry may be a URL":       {server: basic, given: upstream.Remote{DockerConfig: docker(basic.URL + "/v1/")}},
		"another host's entry is not used":  {basic, upstream.Remote{DockerConfig: docker(bearer.Host())}, "no credentials for the registry's host"},
		"a bad configuration is not quoted": {basic, upstream.Remote{DockerConfig: password}, "is not JSON"},
		"no password is refused":            {basic, upstream.Remote{}, `looking up "web": ` + denied},
		"a wrong password is not repeated":  {bearer, upstream.Remote{Username: "bob", Password: password}, "reaching the registry: " + denied},
	} {
		t.Run(name, func(t *testing.T) {
			remote, at := test.given, registryAt(test.server)
			remote.Kind, remote.URL, remote.CABundle = at.Kind, at.URL, at.CABundle
			_, err := get(t, newClient(t), remote, web1)
			if test.wantErr == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.wantErr)
			assert.NotContains(t, err.Error(), password)
		})
	}
}

func TestPlainHTTPHasToBeAskedFor(t *testing.T) {
	remote := upstream.Remote{Kind: upstream.OCIRegistry, URL: "oci://" + fetchtest.Serve(t, registryOf(t)).Host() + "/team"}
	_, err := get(t, newClient(t), remote, web1)
	require.ErrorContains(t, err, "plainHTTP")
	remote.PlainHTTP = true
	_, err = get(t, newClient(t), remote, web1)
	require.NoError(t, err)
}

func TestNoWayLeadsToAHostThatIsNotAllowed(t *testing.T) {
	other, repo := fetchtest.ServeTLS(t, repositoryOf(t)), newRepository(t)
	leading := func(handler http.Handler) *fetchtest.Server { return fetchtest.ServeTLS(t, handler) }
	for name, test := range map[string]struct {
		kind upstream.Kind
		via  *fetchtest.Server
	}{
		"a redirect of Git":        {upstream.GitRepository, leading(http.RedirectHandler(other.URL+"/info/refs?service=git-upload-pack", http.StatusFound))},
		"a redirect of a chart":    {upstream.HelmRegistry, leading(redirectCharts(repositoryOf(t), other.URL))},
		"a URL in an index":        {upstream.HelmRegistry, leading(repositoryOf(t, locatedAt(other.URL+"/web-1.0.0.tgz")))},
		"a registry in an index":   {upstream.HelmRegistry, leading(repositoryOf(t, locatedAt("oci://"+other.Host()+"/web:1.0.0")))},
		"a redirect of a registry": {upstream.OCIRegistry, leading(http.RedirectHandler(other.URL, http.StatusFound))},
		"a token's realm":          {upstream.OCIRegistry, leading(fetchtest.RequireToken("token", other.URL, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			c, remote := newClient(t), upstream.Remote{Kind: test.kind, URL: test.via.URL, CABundle: other.CA()}
			if test.kind == upstream.OCIRegistry {
				remote = registryAt(test.via)
			}
			require.NoError(t, c.options.Hosts.Set(test.via.Host()))
			_, err := get(t, c, remote, web1)
			require.ErrorContains(t, err, fmt.Sprintf("host %q is not among", other.Host()))
		})
	}
	c := newClient(t)
	require.NoError(t, c.options.Hosts.Set("example.com"))
	for _, remote := range []upstream.Remote{chartsAt(other.URL), overSSH(t, repo)} {
		_, err := c.List(t.Context(), remote)
		require.ErrorContains(t, err, "--allowed-source-hosts")
	}
	assert.Empty(t, other.Requests(""))
}
