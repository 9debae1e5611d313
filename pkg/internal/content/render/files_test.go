package render

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

// watchedFiles calls a function for each file whose content is copied or hashed.
type watchedFiles struct {
	Files
	onCopy, onSum func(name string)
}

func (w watchedFiles) Copy(to io.Writer, name string) error {
	w.onCopy(name)
	return w.Files.Copy(to, name)
}

func (w watchedFiles) Sum(name string) (filetree.Sum, error) {
	w.onSum(name)
	return w.Files.Sum(name)
}

func TestOnlyUsedFilesAreReadAndOnlyWithASlot(t *testing.T) {
	source := files{
		"a.yaml": configMap("a"), "big.bin": "other", "docs/b.yaml": "other", ".helmignore": "*.bin\ndocs/\n/*.jsonnet\n/a.yaml\n/kust*",
		"Chart.yaml": chartYAML("shop"), "templates/a.yaml": configMap("a"), "kustomization.yaml": "resources: [a.yaml]", "main.jsonnet": configMapJSON("a"),
	}
	all := strings.Join(sets.List(sets.KeySet(source)), " ")
	for content, want := range map[string]struct{ read, inputs string }{
		"{type: manifests, manifests: {paths: [.], include: a.yaml}}": {"a.yaml", all},
		"{type: helm, helm: {}}":                         {".helmignore Chart.yaml templates/a.yaml", all},
		"{type: kustomize, kustomize: {}}":               {"a.yaml kustomization.yaml", "a.yaml kustomization.yaml"},
		"{type: auto, auto: {}}":                         {"a.yaml kustomization.yaml", "a.yaml kustomization.yaml"},
		"{type: jsonnet, jsonnet: {path: main.jsonnet}}": {"main.jsonnet", "main.jsonnet"},
	} {
		t.Run(content, func(t *testing.T) {
			p, read := newPool(t, 1, engine.DefaultLimits), sets.New[string]()
			isInSlot := func(name string) { assert.Equal(t, 1, p.slots.Used(), name) }
			r := request{content: content, pool: p, source: sourceOfFiles(watchedFiles{
				Files: filesOfSource(t, source.downloaded(t)), onSum: isInSlot, onCopy: func(name string) { isInSlot(name); read.Insert(name) },
			})}
			assert.Equal(t, []string{"a"}, r.names(t))
			assert.Equal(t, strings.Fields(want.read), sets.List(read))

			inputs := map[string][]byte{}
			for name := range strings.FieldsSeq(want.inputs) {
				inputs[name] = []byte(source[name])
			}
			assert.Equal(t, filetree.Digest(inputs), r.plan(t).Digest)
		})
	}
}

func TestFileOfSeveralChunksArrivesComplete(t *testing.T) {
	for _, size := range []int{chunkSize - len(configMap("a")+"value: "), 3*chunkSize + 7} {
		value := strings.Repeat("abcdefg", size)[:size]
		assert.Equal(t, value, oneFile(configMap("a") + "value: " + value).objects(t)[0].Object["value"])
	}
}

func TestFileLargerThanTheMemoryLimitReportsTheLimit(t *testing.T) {
	p := newPool(t, 1, engine.Limits{Memory: 64 << 20})
	oneFile(strings.Repeat("#", 200<<20)).on(p).requireError(t, "the render exceeds the memory limit of 64 MiB")
}

func TestHangingDownloadDoesNotOccupyASlot(t *testing.T) {
	p := newPool(t, 1, engine.DefaultLimits)
	var calls atomic.Int32
	asked, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
	r := valuesRequest("{type: gitRepository, gitRepository: {name: r, paths: [a.yaml]}}", nil, ExternalValues{Repository: func(ctx context.Context) (Files, error) {
		if calls.Add(1) == 1 {
			close(asked)
		}
		<-release
		return files{"a.yaml": "a: late"}.source()(ctx)
	}})
	input := r.input(t)
	go func() {
		_, err := p.Plan(t.Context(), input)
		done <- err
	}()
	<-asked
	warm(t, p)
	close(release)
	require.NoError(t, <-done)
	assert.EqualValues(t, 1, calls.Load())
}

func TestMentionsSearchesThePlansFiles(t *testing.T) {
	plan := templateRequest("{{ .Release.IsUpgrade }}").plan(t)
	for word, want := range map[string]bool{"IsUpgrade": true, "IsInstall": false} {
		found, err := sharedPool.Mentions(t.Context(), plan, "absent", word)
		require.NoError(t, err)
		assert.Equal(t, want, found, word)
	}
}
