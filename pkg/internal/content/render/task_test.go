package render

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/render/engine"
)

func TestHangingLookupDoesNotOccupyAChild(t *testing.T) {
	p := newPool(t, 1, engine.DefaultLimits)
	var calls atomic.Int32
	asked, release, done := make(chan struct{}), make(chan struct{}), make(chan *engine.Output)
	plan := templateRequest(printAsName(`{{ (lookup "v1" "Pod" "ns" "a").name }}`)).plan(t)
	go func() {
		output, err := p.Render(t.Context(), plan, Options{Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
			if calls.Add(1) == 1 {
				close(asked)
			}
			<-release
			return map[string]any{"name": "late"}, nil
		}})
		assert.NoError(t, err)
		done <- output
	}()
	<-asked
	warm(t, p)
	close(release)
	objects, _, err := (<-done).Decode()
	require.NoError(t, err)
	assert.Equal(t, []string{"late"}, names(objects))
	assert.EqualValues(t, 1, calls.Load())
}

func TestLookupCountsTowardsTheLimits(t *testing.T) {
	for want, test := range map[string]struct {
		limits engine.Limits
		lookup Lookup
	}{
		"the time limit of 2 s": {engine.Limits{Time: 2 * time.Second}, func(ctx context.Context, _, _, _, _ string) (map[string]any, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}},
		"lookup calls returned, the render exceeds the size limit": {engine.Limits{Bytes: 1000}, func(context.Context, string, string, string, string) (map[string]any, error) {
			return map[string]any{"a": "b"}, nil
		}},
	} {
		plan := templateRequest(`{{ range 1000 }}{{ $_ := lookup "v1" "Pod" "ns" (toString .) }}{{ end }}`).plan(t)
		_, err := newPool(t, 1, test.limits).Render(t.Context(), plan, Options{Lookup: test.lookup})
		require.ErrorContains(t, err, want)
	}
}

// failingAt calls fail when IsDir is called for the given name.
type failingAt struct {
	Files
	name string
	fail func() error
}

func (f failingAt) IsDir(name string) (bool, error) {
	if name == f.name {
		return false, f.fail()
	}
	return f.Files.IsDir(name)
}

func TestSourceErrorIsNotTreatedAsAMissingFile(t *testing.T) {
	errBroken := errors.New("broken")
	r := valuesRequest("{type: file, file: {path: /env.yaml, optional: true}}", nil, ExternalValues{})
	r.source = sourceOfFiles(failingAt{filesOfSource(t, r.files.source()), "env.yaml", func() error { return errBroken }})
	_, err := r.try(t)
	require.ErrorIs(t, err, errBroken)
}

func TestPanicInTheParentFailsOnlyItsRender(t *testing.T) {
	p := newPool(t, 1, engine.DefaultLimits)
	inLookup := templateRequest(printAsName(`{{ lookup "v1" "Pod" "ns" "a" }}`))
	inLookup.options.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) { panic(marker) }
	inRead := quick
	inRead.source = sourceOfFiles(failingAt{filesOfSource(t, quick.files.source()), "charts/shop/Chart.yaml", func() error { panic(marker) }})
	for _, r := range []request{inLookup, inRead} {
		child := warm(t, p)
		r.on(p).requireError(t, "internal error")
		assert.True(t, hasExited(child))
	}
	warm(t, p)
}
