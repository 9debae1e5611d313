package fetch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResolve(t *testing.T) {
	repo := newRepository(t)
	first := repo.commit(nil)
	repo.git("tag", "v1.2.0")
	repo.git("branch", "release/old")
	second := repo.commit(nil)
	repo.git("tag", "--annotate", "--message=Release", "v1.10.0")
	head := repo.commit(nil)
	repo.git("tag", "v1.11.0-rc.1")
	repo.git("tag", "latest")
	refs, err := newGit(t).List(t.Context(), serve(t, repo.backend()).remote())
	require.NoError(t, err)

	for name, test := range map[string]struct {
		ref           Ref
		want, wantErr string
	}{
		"no ref means HEAD":                 {want: head},
		"a branch gives its tip":            {ref: Ref{Branch: "release/old"}, want: first},
		"a tag gives its commit":            {ref: Ref{Tag: "v1.2.0"}, want: first},
		"an annotated tag is peeled":        {ref: Ref{Tag: "v1.10.0"}, want: second},
		"a commit gives itself":             {ref: Ref{Commit: strings.ToUpper(second)}, want: second},
		"a range gives its highest release": {ref: Ref{SemVer: "1.x"}, want: second},
		"a range may admit prereleases":     {ref: Ref{SemVer: ">=1.0.0-0"}, want: head},
		"a missing branch is named":         {ref: Ref{Branch: "latest"}, wantErr: `branch "latest" was not found`},
		"a missing tag is named":            {ref: Ref{Tag: "main"}, wantErr: `tag "main" was not found`},
		"an unmatched range is named":       {ref: Ref{SemVer: "2.x"}, wantErr: `matches the semver range "2.x"`},
		"a malformed range is named":        {ref: Ref{SemVer: "one"}, wantErr: `"one" is not valid`},
		"a short hash is refused":           {ref: Ref{Commit: head[:8]}, wantErr: "not a full hash"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := refs.Resolve(test.ref)
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		})
	}
}

func TestListFollowsARepositoryOverOneConnection(t *testing.T) {
	repo, g := newRepository(t), newGit(t)
	s := serve(t, repo.backend())
	list := func() *Refs {
		refs, err := g.List(t.Context(), s.remote())
		require.NoError(t, err)
		return refs
	}

	empty := list()
	_, err := empty.Resolve(Ref{})
	require.EqualError(t, err, "the repository is empty")
	assert.False(t, empty.Equal(nil))

	repo.commit(nil)
	filled := list()
	assert.False(t, filled.Equal(empty))
	repo.git("update-ref", "refs/pull/1/head", "HEAD")
	assert.True(t, filled.Equal(list()), "a pull request is no change")

	repo.git("symbolic-ref", "HEAD", "refs/heads/gone")
	_, err = list().Resolve(Ref{})
	require.ErrorContains(t, err, "HEAD points at no branch")
	assert.EqualValues(t, 1, s.connections.Load())
}
