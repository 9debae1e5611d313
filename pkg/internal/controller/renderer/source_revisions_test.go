package renderer

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestDescribeRevisions(t *testing.T) {
	type list = []core.SourceRevision
	commit := func(name, hash, subject string) core.SourceRevision {
		return core.SourceRevision{Kind: "GitRepository", Name: name, Revision: hash, Subject: subject}
	}
	chart := func(version string) core.SourceRevision {
		return core.SourceRevision{Kind: "HelmRegistry", Name: "a", Revision: version}
	}
	known := list{commit("a", "abcdef", "Fix"), chart("1.0.10")}
	for name, test := range map[string]struct{ wanted, want list }{
		"a known commit keeps its subject":           {list{commit("a", "abcdef", "")}, list{commit("a", "abcdef", "Fix")}},
		"an abbreviated hash is expanded":            {list{commit("a", "abc", "")}, list{commit("a", "abcdef", "Fix")}},
		"a new commit does not get an older subject": {list{commit("a", "123456", "")}, list{commit("a", "123456", "")}},
		"another repository is not the same source":  {list{commit("b", "abcdef", "")}, list{commit("b", "abcdef", "")}},
		"a version is not an abbreviation":           {list{chart("1.0.1")}, list{chart("1.0.1")}},
		"two refs of one commit are listed once": {
			list{chart("2.0.0"), commit("a", "abc", ""), commit("a", "abcdef", "Fix")}, list{chart("2.0.0"), commit("a", "abcdef", "Fix")},
		},
	} {
		assert.Equal(t, test.want, describeRevisions(test.wanted, known), name)
	}
}
