package timeline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
)

func TestSourcesShowsTheSyncAndANewerRender(t *testing.T) {
	chart := core.SourceRevision{Kind: "HelmRegistry", Name: "charts", Revision: "1.2.3"}
	values := func(digit, subject string) core.SourceRevision {
		return core.SourceRevision{Kind: "GitRepository", Name: "values", Revision: strings.Repeat(digit, 40), Subject: subject, Author: "test"}
	}
	release := clitest.ReleaseAt(core.StageDone)
	assert.Empty(t, Sources(release))

	release.Status.LastAttempted.Sources = []core.SourceRevision{chart, values("1", "Add a replica")}
	release.Status.Render.Sources = []core.SourceRevision{chart, values("2", "Raise the limit")}
	assert.Equal(t, []Event{
		{step: "source", text: "HelmRegistry charts at 1.2.3"},
		{step: "source", text: "GitRepository values at 1111111 by test: Add a replica"},
		{step: "rendered", text: "GitRepository values at 2222222 by test: Raise the limit"},
	}, Sources(release))
}
