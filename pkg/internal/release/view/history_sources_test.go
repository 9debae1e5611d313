package view

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestHistoryDescribesTheSourcesThatHaveChanged(t *testing.T) {
	type list = []core.SourceRevision
	chart := core.SourceRevision{Kind: "HelmRegistry", Name: "charts", Revision: "1.0.0"}
	fix := core.SourceRevision{Kind: "GitRepository", Name: "shop", Revision: "aaa", Subject: "Fix it", Author: "Ada"}
	scale := core.SourceRevision{Kind: "GitRepository", Name: "values", Revision: "bbb", Subject: "Scale up", Author: "Ada"}
	for name, test := range map[string]struct {
		revision          string
		previous, sources list
		want              string
	}{
		"a commit of spec.source":      {"aaa", nil, list{fix}, `"Fix it" by Ada`},
		"a version has its own column": {"1.0.0", nil, list{chart}, ""},
		"only the source that changed": {"aaa", list{fix, chart}, list{fix, chart, scale}, `values@bbb "Scale up" by Ada`},
		"an additional chart":          {"aaa", nil, list{fix, chart}, `"Fix it" by Ada; charts@1.0.0`},
		"the same commit again":        {"aaa", list{fix}, list{fix}, ""},
		"a sync of an older convoy":    {"aaa", list{fix}, nil, ""},
		"a mutation of given objects":  {"", nil, list{scale}, `values@bbb "Scale up" by Ada`},
	} {
		rows := HistoryTable.Rows(&core.ReleaseHistory{Syncs: []core.SyncStatus{
			{SyncSummary: core.SyncSummary{Sources: test.previous}},
			{SyncSummary: core.SyncSummary{Revision: test.revision, Sources: test.sources}},
		}})
		assert.Equal(t, test.want, rows[1][len(HistoryTable.Columns)-1], name)
	}
}
