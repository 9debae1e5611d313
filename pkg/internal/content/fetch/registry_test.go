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

func newWebRegistry(t *testing.T) *fetchtest.Registry {
	registry := fetchtest.NewRegistry(t)
	registry.PushBundle("team/web", "1.0.0", map[string]string{"a": "first"})
	return registry
}

func TestRegistryResolvesVersions(t *testing.T) {
	registry, digests := fetchtest.NewRegistry(t), map[string]string{}
	for _, tag := range []string{"1.2.0", "v1.10.0_build", "2.0.0-rc.1", "latest", "20260101"} {
		digests[tag] = registry.PushBundle("team/web", tag, map[string]string{"tag": tag})
	}
	remote := registryAt(fetchtest.ServeTLS(t, registry))
	latest := "latest@" + digests["latest"]

	for name, test := range map[string]struct{ artifact, version, wantTag, wantRevision, wantErr string }{
		"an exact version is selected":                 {version: "1.2.0", wantTag: "1.2.0", wantRevision: "1.2.0"},
		"a plus sign becomes an underscore":            {version: "v1.10.0+build", wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"a range selects the highest match":            {version: "1.x", wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"an empty version skips dates and prereleases": {wantTag: "v1.10.0_build", wantRevision: "v1.10.0+build"},
		"the revision of any other tag has the digest": {version: "latest", wantTag: "latest", wantRevision: latest},
		"a digest is selected":                         {version: digests["1.2.0"], wantTag: "1.2.0", wantRevision: digests["1.2.0"]},
		"tag@digest is accepted as a version":          {version: latest, wantTag: "latest", wantRevision: latest},
		"a missing tag is an error":                    {version: "stable", wantErr: `looking up "web": tag "stable" was not found`},
		"a missing digest is an error":                 {version: "sha256:" + strings.Repeat("0", 64), wantErr: `looking up "web": not found on the server`},
		"a range without a match is an error":          {version: "3.x", wantErr: `no tag matches the version "3.x"`},
		"a missing artifact is an error":               {artifact: "s", wantErr: `looking up "webs": not found on the server (HTTP 404)`},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot, err := listAndRead(t, newClient(t), remote, upstream.Selector{Name: "web" + test.artifact, Version: test.version})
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

func TestArtifactsFromHelmFluxAndOrasAreUnpacked(t *testing.T) {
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
		"flux":                                  {config: fetchtest.FluxConfig, layers: layers{{MediaType: fetchtest.FluxLayer, Data: inDirectory}}, want: "web/Chart.yaml"},
		"oras, with single files":               {layers: layers{titled("web/Chart.yaml", []byte("1"))}, want: "web/Chart.yaml"},
		"oras, with a directory":                {layers: layers{directory}, want: "web/Chart.yaml"},
		"oras, with an archive":                 {layers: layers{titled("web.tgz", inDirectory)}, want: "web/Chart.yaml"},
		"oras, with OnlyCharts":                 {layers: layers{titled("web.tgz", inDirectory)}, onlyCharts: true, want: "Chart.yaml"},
		"a later layer wins":                    {layers: layers{titled("a", []byte("0")), titled("a", []byte("1"))}, want: "a"},
		"a title outside the root is rejected":  {layers: layers{titled("../a", []byte("1"))}, wantErr: "is not a path within"},
		"an artifact without files is rejected": {layers: layers{{MediaType: oci.MediaTypeEmptyJSON, Data: []byte("{}")}}, wantErr: "no layer with files"},
	} {
		t.Run(name, func(t *testing.T) {
			registry := fetchtest.NewRegistry(t)
			registry.Push("team/web", "1.0.0", test.config, test.layers...)
			remote := registryAt(fetchtest.ServeTLS(t, registry))
			remote.OnlyCharts = test.onlyCharts
			snapshot, err := listAndRead(t, newClient(t), remote, webVersion1)
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, map[string]string{test.want: "1"}, texts(snapshot))
		})
	}
}

func TestCorruptLayerIsRejected(t *testing.T) {
	registry := fetchtest.NewRegistry(t)
	registry.Push("team/web", "1.0.0", "", fetchtest.Layer{Data: []byte("right"), Annotations: map[string]string{oci.AnnotationTitle: "a"}})
	corrupting := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			registry.ServeHTTP(w, r)
			return
		}
		recorded := httptest.NewRecorder()
		registry.ServeHTTP(recorded, r)
		_, _ = w.Write(bytes.ToUpper(recorded.Body.Bytes()))
	})
	_, err := listAndRead(t, newClient(t), registryAt(fetchtest.ServeTLS(t, corrupting)), webVersion1)
	require.ErrorIs(t, err, upstream.ErrDigest)
}

func TestRegistryAuthentication(t *testing.T) {
	const token, denied = "token-" + password, "authentication failed"
	realm := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, fetchtest.GiveToken(token)))
	bearer := fetchtest.ServeTLS(t, fetchtest.RequireToken(token, realm.URL, newWebRegistry(t)))
	basic := fetchtest.ServeTLS(t, fetchtest.RequirePassword("ann", password, newWebRegistry(t)))
	public := fetchtest.ServeTLS(t, fetchtest.RequireToken(token, fetchtest.ServeTLS(t, fetchtest.GiveToken(token)).URL, newWebRegistry(t)))
	docker := func(host string) string {
		return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("ann:"+password)))
	}

	for name, test := range map[string]struct {
		server  *fetchtest.Server
		given   upstream.Remote
		wantErr string
	}{
		"a password is sent":                  {server: basic, given: upstream.Remote{Username: "ann", Password: password}},
		"a password is exchanged for a token": {server: bearer, given: upstream.Remote{Username: "ann", Password: password}},
		"a token is sent":                     {server: bearer, given: upstream.Remote{Token: token}},
		"an anonymous token is used":          {server: public},
		"the Docker config entry is used":     {server: bearer, given: upstream.Remote{DockerConfig: docker(bearer.Host())}},
		"the Docker config key can be a URL":  {server: basic, given: upstream.Remote{DockerConfig: docker(basic.URL + "/v1/")}},
		"another host's entry is not used":    {basic, upstream.Remote{DockerConfig: docker(bearer.Host())}, "no credentials for the registry's host"},
		"a bad configuration is not quoted":   {basic, upstream.Remote{DockerConfig: password}, "is not JSON"},
		"a missing password is rejected":      {basic, upstream.Remote{}, `looking up "web": ` + denied},
		"a wrong password is not quoted":      {bearer, upstream.Remote{Username: "bob", Password: password}, "reaching the registry: " + denied},
	} {
		t.Run(name, func(t *testing.T) {
			remote, base := test.given, registryAt(test.server)
			remote.Kind, remote.URL, remote.CABundle = base.Kind, base.URL, base.CABundle
			_, err := listAndRead(t, newClient(t), remote, webVersion1)
			if test.wantErr == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.wantErr)
			assert.NotContains(t, err.Error(), password)
		})
	}
}

func TestPlainHTTPMustBeEnabledExplicitly(t *testing.T) {
	remote := upstream.Remote{Kind: upstream.OCIRegistry, URL: "oci://" + fetchtest.Serve(t, newWebRegistry(t)).Host() + "/team"}
	_, err := listAndRead(t, newClient(t), remote, webVersion1)
	require.ErrorContains(t, err, "plainHTTP")
	remote.PlainHTTP = true
	_, err = listAndRead(t, newClient(t), remote, webVersion1)
	require.NoError(t, err)
}

func TestAllowedHostsApplyToEveryRequest(t *testing.T) {
	other, repo := fetchtest.ServeTLS(t, newWebChartRepository(t)), newRepository(t)
	serveTLS := func(handler http.Handler) *fetchtest.Server { return fetchtest.ServeTLS(t, handler) }
	for name, test := range map[string]struct {
		kind upstream.Kind
		via  *fetchtest.Server
	}{
		"a redirect from a Git server":       {upstream.GitRepository, serveTLS(http.RedirectHandler(other.URL+"/info/refs?service=git-upload-pack", http.StatusFound))},
		"a redirect from a chart repository": {upstream.HelmRegistry, serveTLS(redirectCharts(newWebChartRepository(t), other.URL))},
		"a URL in an index":                  {upstream.HelmRegistry, serveTLS(newWebChartRepository(t, locatedAt(other.URL+"/web-1.0.0.tgz")))},
		"a registry in an index":             {upstream.HelmRegistry, serveTLS(newWebChartRepository(t, locatedAt("oci://"+other.Host()+"/web:1.0.0")))},
		"a redirect from a registry":         {upstream.OCIRegistry, serveTLS(http.RedirectHandler(other.URL, http.StatusFound))},
		"a token server":                     {upstream.OCIRegistry, serveTLS(fetchtest.RequireToken("token", other.URL, nil))},
	} {
		t.Run(name, func(t *testing.T) {
			c, remote := newClient(t), upstream.Remote{Kind: test.kind, URL: test.via.URL, CABundle: other.CA()}
			if test.kind == upstream.OCIRegistry {
				remote = registryAt(test.via)
			}
			require.NoError(t, c.options.Hosts.Set(test.via.Host()))
			_, err := listAndRead(t, c, remote, webVersion1)
			require.ErrorContains(t, err, fmt.Sprintf("host %q is not allowed", other.Host()))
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
