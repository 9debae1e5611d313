package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/gob"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

const (
	childArgument = "serve-renders"
	// marker is a secret that no error may quote.
	marker = "s3cret"
)

// sharedPool is for the tests that do not need their own limits or plugins.
var sharedPool = NewPool([]string{os.Args[0], childArgument}, 1, engine.DefaultLimits)

// TestMain lets the test binary act as the render child process. A child that inherits any environment variable exits
// immediately, which fails every render.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		if len(os.Environ()) > 0 || engine.Serve(os.Stdin, os.Stdout) != nil {
			os.Exit(1)
		}
		return
	}
	defer sharedPool.Close()
	m.Run()
}

func newPool(t *testing.T, size int, limits engine.Limits, plugins ...plugin.Plugin) *Pool {
	p := NewPool([]string{os.Args[0], childArgument}, size, limits, plugins...)
	t.Cleanup(p.Close)
	return p
}

type files map[string]string

func (f files) source() Source {
	converted := map[string][]byte{}
	for name, content := range f {
		converted[name] = []byte(content)
	}
	return InMemory(converted)
}

// with returns a copy of the files with others added. Files in others replace files that have the same name.
func (f files) with(others files) files {
	all := files{}
	maps.Copy(all, f)
	maps.Copy(all, others)
	return all
}

var testApp = engine.App{
	Name: "store", Namespace: "ns", Project: "retail", Revision: "0123456789abcdef0123456789abcdef01234567",
	TargetRevision: "main", RepoURL: "https://git.example.com/shop",
}

// request describes a test render, from planning to the decoded objects.
type request struct {
	// content is YAML, as in a Release.
	content string
	files   files
	// source, if set, is used instead of files.
	source    Source
	values    map[int]ExternalValues
	variables []map[string]string
	options   Options
	pool      *Pool
}

func (r request) input(t *testing.T) Input {
	input := Input{Source: r.files.source(), App: testApp, Values: r.values, Variables: r.variables}
	if r.source != nil {
		input.Source = r.source
	}
	require.NoError(t, yaml.UnmarshalStrict([]byte(r.content), &input.Content))
	return input
}

func (r request) plan(t *testing.T) *Plan {
	t.Helper()
	plan, err := cmp.Or(r.pool, sharedPool).Plan(t.Context(), r.input(t))
	require.NoError(t, err)
	return plan
}

func (r request) on(pool *Pool) request {
	r.pool = pool
	return r
}

// decoded is an engine.Output after it has been decoded, as Prepare does.
type decoded struct {
	Objects  []*unstructured.Unstructured
	Warnings []string
}

func (r request) try(t *testing.T) (*decoded, error) {
	pool := cmp.Or(r.pool, sharedPool)
	plan, err := pool.Plan(t.Context(), r.input(t))
	if err != nil {
		return nil, err
	}
	output, err := pool.Render(t.Context(), plan, r.options)
	if err != nil {
		return nil, err
	}
	objects, warnings, err := output.Decode()
	if err != nil {
		return nil, err
	}
	return &decoded{objects, warnings}, nil
}

func (r request) objects(t *testing.T) []*unstructured.Unstructured {
	t.Helper()
	output, err := r.try(t)
	require.NoError(t, err)
	return output.Objects
}

func (r request) names(t *testing.T) []string {
	t.Helper()
	return names(r.objects(t))
}

// requireError requires the render to fail with a single-line error that contains want and does not reveal the marker.
func (r request) requireError(t *testing.T, want string) {
	t.Helper()
	output, err := r.try(t)
	require.ErrorContains(t, err, want)
	require.NotContains(t, err.Error(), marker)
	require.NotContains(t, err.Error(), base64.RawStdEncoding.EncodeToString([]byte(marker)))
	require.NotContains(t, err.Error(), "\n")
	require.Nil(t, output)
}

func names(objects []*unstructured.Unstructured) []string {
	var all []string
	for _, object := range objects {
		all = append(all, object.GetName())
	}
	return all
}

// filesOfSource opens a source for a test that wraps its Files.
func filesOfSource(t *testing.T, source Source) Files {
	opened, err := source(t.Context())
	require.NoError(t, err)
	return opened
}

func sourceOfFiles(opened Files) Source {
	return func(context.Context) (Files, error) { return opened, nil }
}

// startJob acts as the parent of a child process. It sends the job and responds to requests until the child has requested
// lastPath. It then returns while the job is still running.
func startJob(t *testing.T, in io.Writer, out io.Reader, j *engine.Job, source Source, lastPath string) {
	encoder, decoder, h := gob.NewEncoder(in), gob.NewDecoder(out), newRequestHandler(engine.DefaultLimits)
	h.opened[engine.OwnSource] = filesOfSource(t, source)
	send := func(resp engine.Response) error { return encoder.Encode(engine.ToChild{Response: resp}) }
	require.NoError(t, encoder.Encode(engine.ToChild{Job: j}))
	for {
		var received engine.ToParent
		require.NoError(t, decoder.Decode(&received))
		require.NotNil(t, received.Request, received.Result.Error)
		resp, err := h.respond(t.Context(), *received.Request, send)
		require.NoError(t, err)
		require.NoError(t, send(resp))
		if received.Request.Path == lastPath {
			return
		}
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func configMapJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

// fileEncodings converts a text to the different encodings and line endings that editors use.
var fileEncodings = map[string]func(string) string{
	"CRLF":                func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":                  func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"a byte-order mark":   func(text string) string { return "\ufeff" + text },
	"no final line break": strings.TrimSpace,
	"UTF-16": func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	},
}
