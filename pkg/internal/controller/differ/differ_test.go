package differ

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestSelectSource(t *testing.T) {
	var (
		main     = source.GitQuery("shop", core.GitRef{Branch: "main"})
		sameRef  = source.GitQuery("shop", core.GitRef{Revision: "main"})
		otherRef = source.GitQuery("shop", core.GitRef{Tag: "v1"})
		values   = source.GitQuery("values", core.GitRef{Branch: "main"})
	)
	type queries = []source.Query
	for name, test := range map[string]struct {
		queries, want queries
		source        string
		wantOthers    bool
	}{
		"the default is spec.source":          {queries: queries{main, values}, want: queries{main}},
		"the same branch is replaced as well": {queries: queries{main, values, sameRef}, want: queries{main, sameRef}},
		"another ref is kept":                 {queries: queries{main, otherRef}, want: queries{main}, wantOthers: true},
		"a name selects another source":       {queries: queries{main, values}, source: "values", want: queries{values}},
	} {
		got, others, err := selectSource(test.queries, test.source)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, got, name)
		assert.Equal(t, test.wantOthers, others, name)
	}
	_, _, err := selectSource(queries{main}, "blog")
	assert.EqualError(t, err, `the Release reads nothing from a source named "blog"; its spec.source is GitRepository "shop"`)
}

func object(kind, name, digest string) manifest.Object {
	return manifest.Object{Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "v1", Kind: kind, Name: name}}, Digest: digest}
}

func TestWhichLiveObjectsARestrictedDiffShows(t *testing.T) {
	config := object("ConfigMap", "a", "1")
	for name, test := range map[string]struct {
		deployed, baseline manifest.Object
		current            int64
		stage              core.SyncStage
		want               bool
	}{
		"an object that is the same without Secrets": {config, config, 1, core.StageDone, true},
		"not an object that differs without Secrets": {config, object("ConfigMap", "a", "2"), 1, core.StageDone, false},
		"not an object that was never deployed":      {config, object("ConfigMap", "b", "1"), 1, core.StageDone, false},
		"never a Secret":                             {object("Secret", "a", "1"), object("Secret", "a", "1"), 1, core.StageDone, false},
		"none while the waves are applied":           {config, config, 1, core.StageApply, false},
		"none once a later sync has begun":           {config, config, 2, core.StagePreSync, false},
	} {
		release := &core.Release{Status: core.ReleaseStatus{
			LastApplied:   &core.SyncSummary{Number: 1},
			LastAttempted: &core.SyncStatus{SyncSummary: core.SyncSummary{Number: test.current}, Stage: test.stage},
		}}
		public := publicObjects(release, []manifest.Object{test.deployed}, []manifest.Object{test.baseline})
		assert.Equal(t, test.want, public.Has(test.baseline.ID()), name)
	}
}

func TestAnObjectThatOnlySecretsProduceIsNotNamed(t *testing.T) {
	warning := describeHidden([]manifest.Object{object("ConfigMap", "hunter2", "1")}, nil, nil)
	assert.Equal(t, "the restricted render does not have 1 of the deployed objects, so their changes are not shown", warning)
}

func TestShrinkLeavesOutTheLongestDiffs(t *testing.T) {
	result := &core.DiffResult{Objects: []core.ObjectDiff{{Diff: "+short\n"}, {Diff: strings.Repeat("+long\n", 1000)}}}
	result.Objects[1].Kind, result.Objects[1].Name = "ConfigMap", "big"
	require.NoError(t, shrink(result, 1000))
	assert.Equal(t, "+short\n", result.Objects[0].Diff)
	assert.Equal(t, "# The diff of ConfigMap big is too long to show.\n", result.Objects[1].Diff)
	assert.ErrorContains(t, shrink(result, 10), "too many objects differ")
}
