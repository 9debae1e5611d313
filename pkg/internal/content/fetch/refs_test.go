package fetch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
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
	repo.git("update-ref", "refs/pull/1/head", second)
	for _, branch := range []string{"1.x", "1.2", "3.x", "latest-branch", "abcdef0"} {
		repo.git("branch", branch, head)
	}
	repo.git("tag", "latest-branch", first)
	refs, err := newClient(t).List(t.Context(), serve(t, repo.backend()).remote())
	require.NoError(t, err)

	for name, test := range map[string]struct {
		ref           upstream.Ref
		want, wantErr string
	}{
		"no ref means HEAD":                        {want: head},
		"a branch resolves to its latest commit":   {ref: upstream.Ref{Branch: "release/old"}, want: first},
		"a tag resolves to its commit":             {ref: upstream.Ref{Tag: "v1.2.0"}, want: first},
		"an annotated tag resolves to its commit":  {ref: upstream.Ref{Tag: "v1.10.0"}, want: second},
		"a commit hash is converted to lower case": {ref: upstream.Ref{Commit: strings.ToUpper(second)}, want: second},
		"a range selects the highest release":      {ref: upstream.Ref{SemVer: "1.x"}, want: second},
		"a range can include prereleases":          {ref: upstream.Ref{SemVer: ">=1.0.0-0"}, want: head},
		"a missing branch is an error":             {ref: upstream.Ref{Branch: "latest"}, wantErr: `branch "latest" was not found`},
		"a missing tag is an error":                {ref: upstream.Ref{Tag: "main"}, wantErr: `tag "main" was not found`},
		"a range without a match is an error":      {ref: upstream.Ref{SemVer: "2.x"}, wantErr: `matches the semver range "2.x"`},
		"a malformed range is an error":            {ref: upstream.Ref{SemVer: "one"}, wantErr: `"one" is not valid`},
		"a short hash is rejected":                 {ref: upstream.Ref{Commit: head[:8]}, wantErr: "not a full hash"},

		"the revision HEAD is HEAD":                        {ref: upstream.Ref{Revision: "HEAD"}, want: head},
		"a revision may be a full hash":                    {ref: upstream.Ref{Revision: strings.ToUpper(first)}, want: first},
		"a range wins over a branch of the same name":      {ref: upstream.Ref{Revision: "1.x"}, want: second},
		"a range that no tag matches may be a branch":      {ref: upstream.Ref{Revision: "3.x"}, want: head},
		"a single version is a name and not a range":       {ref: upstream.Ref{Revision: "1.2"}, want: head},
		"a single version without such a ref is not found": {ref: upstream.Ref{Revision: "1.10"}, wantErr: `revision "1.10" was not found in the repository`},
		"a revision may be an annotated tag":               {ref: upstream.Ref{Revision: "v1.10.0"}, want: second},
		"a branch wins over a tag of the same name":        {ref: upstream.Ref{Revision: "latest-branch"}, want: head},
		"a revision may be any full ref name":              {ref: upstream.Ref{Revision: "refs/pull/1/head"}, want: second},
		"a branch wins over an abbreviated hash":           {ref: upstream.Ref{Revision: "abcdef0"}, want: head},
		"an abbreviated hash is not expanded":              {ref: upstream.Ref{Revision: first[:8]}, want: first[:8]},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := refs.Resolve(upstream.Selector{Ref: test.ref})
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.want, got.Revision)
		})
	}
}

func TestListSeesChangesAndReusesItsConnection(t *testing.T) {
	repo, client := newRepository(t), newClient(t)
	s := serve(t, repo.backend())
	list := func() upstream.Listing {
		refs, err := client.List(t.Context(), s.remote())
		require.NoError(t, err)
		return refs
	}

	empty := list()
	_, err := empty.Resolve(upstream.Selector{})
	require.EqualError(t, err, "the repository is empty")

	commit := repo.commit(nil)
	head, err := list().Resolve(upstream.Selector{})
	require.NoError(t, err)
	assert.Equal(t, commit, head.Revision)

	repo.git("symbolic-ref", "HEAD", "refs/heads/gone")
	_, err = list().Resolve(upstream.Selector{})
	require.ErrorContains(t, err, "HEAD does not point to an existing branch")
	assert.EqualValues(t, 1, s.connections.Load())
}
