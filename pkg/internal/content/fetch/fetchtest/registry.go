package fetchtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/content"
)

// The media types that helm push and flux push artifact use.
const (
	HelmConfig = "application/vnd.cncf.helm.config.v1+json"
	HelmLayer  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	FluxConfig = "application/vnd.cncf.flux.config.v1+json"
	FluxLayer  = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// Registry is an in-memory OCI registry, implemented by go-containerregistry.
type Registry struct {
	http.Handler
	t *testing.T
}

// NewRegistry returns a registry with no artifacts.
func NewRegistry(t *testing.T) *Registry {
	return &Registry{registry.New(registry.Logger(log.New(io.Discard, "", 0))), t}
}

// Layer is a layer of an artifact.
type Layer struct {
	MediaType   string
	Data        []byte
	Annotations map[string]string
}

// Push stores an artifact, and returns its digest.
func (r *Registry) Push(name, tag, configType string, layers ...Layer) string {
	upload := func(layer Layer) oci.Descriptor {
		descriptor := content.NewDescriptorFromBytes(layer.MediaType, layer.Data)
		descriptor.Annotations = layer.Annotations
		r.send(http.MethodPost, fmt.Sprintf("/v2/%s/blobs/uploads/?digest=%s", name, descriptor.Digest), "application/octet-stream", layer.Data)
		return descriptor
	}
	manifest := oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: upload(Layer{MediaType: configType, Data: []byte("{}")}),
	}
	for _, layer := range layers {
		manifest.Layers = append(manifest.Layers, upload(layer))
	}
	data, err := json.Marshal(manifest)
	require.NoError(r.t, err)
	r.send(http.MethodPut, "/v2/"+name+"/manifests/"+tag, manifest.MediaType, data)
	return content.NewDescriptorFromBytes(manifest.MediaType, data).Digest.String()
}

// PushChart stores a packaged chart as Helm does.
func (r *Registry) PushChart(name, tag string, archive []byte) string {
	return r.Push(name, tag, HelmConfig, Layer{MediaType: HelmLayer, Data: archive})
}

// PushBundle stores files as Flux does.
func (r *Registry) PushBundle(name, tag string, files map[string]string) string {
	return r.Push(name, tag, FluxConfig, Layer{MediaType: FluxLayer, Data: Tarball(r.t, "", files)})
}

func (r *Registry) send(method, path, contentType string, body []byte) {
	request, response := httptest.NewRequest(method, path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	r.ServeHTTP(response, request)
	require.Equal(r.t, http.StatusCreated, response.Code, response.Body.String())
}

// GiveToken returns a handler that acts as the token server of a registry. It always responds with the given token.
func GiveToken(token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"token": %q}`, token) })
}

// RequireToken rejects requests that do not carry the bearer token, and tells the client to get a token from the server at realm.
func RequireToken(token, realm string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="test"`, realm))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
