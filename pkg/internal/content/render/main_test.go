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

// sharedPool serves the tests that need no limits or plugins of their own.
var sharedPool = NewPool([]string{os.Args[0], childArgument}, 1, engine.DefaultLimits)

// TestMain lets the test binary be its own child. One that inherits an environment fails every render.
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

// with returns the files with others laid over them.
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

// request is a render from start to end.
type request struct {
	// content is YAML, as in a Release.
	content string
	files   files
	// source takes the place of files.
	source  Source
	values  map[int]ExternalValues
	options Options
	pool    *Pool
}

func (r request) input(t *testing.T) Input {
	input := Input{Source: r.files.source(), App: testApp, Values: r.values}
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

// decoded is an Output as Prepare reads it.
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

// isRefused requires an error of one line that says something, and keeps the marker to itself.
func (r request) isRefused(t *testing.T, want string) {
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

// startJob plays the parent of a child process until the child has asked about a last path, and leaves the job running.
func startJob(t *testing.T, in io.Writer, out io.Reader, j *engine.Job, source Source, lastPath string) {
	encoder, decoder, o := gob.NewEncoder(in), gob.NewDecoder(out), newOracle(engine.DefaultLimits)
	o.opened[engine.OwnSource] = filesOfSource(t, source)
	send := func(a engine.Answer) error { return encoder.Encode(engine.ToChild{Answer: a}) }
	require.NoError(t, encoder.Encode(engine.ToChild{Job: j}))
	for {
		var received engine.ToParent
		require.NoError(t, decoder.Decode(&received))
		require.NotNil(t, received.Question, received.Result.Error)
		a, err := o.answer(t.Context(), *received.Question, send)
		require.NoError(t, err)
		require.NoError(t, send(a))
		if received.Question.Path == lastPath {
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

// savedForms are the ways in which editors save the same text.
var savedForms = map[string]func(string) string{
	"CRLF":                func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":                  func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"a byte-order mark":   func(text string) string { return "\ufeff" + text },
	"no final line break": strings.TrimSpace,
	"UTF-16": func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	},
}
