package revision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestADecryptedValueIsRememberedWhileItMayBeInTheCluster(t *testing.T) {
	orphan := []manifest.Placed{{Ref: manifest.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: "old"}}}
	for name, test := range map[string]struct {
		stage     core.SyncStage
		inherited []manifest.Placed
		ignored   []core.IgnoreDifferences
		want      []string
	}{
		"a complete sync has replaced the older values": {stage: core.StageDone, want: []string{"current"}},
		"a sync that stopped in its waves has not":      {stage: core.StageApply, want: []string{"current", "older"}},
		"an orphan may contain an older value":          {stage: core.StageDone, inherited: orphan, want: []string{"current", "older"}},
		"an ignored field may contain an older value":   {stage: core.StageDone, ignored: make([]core.IgnoreDifferences, 1), want: []string{"current", "older"}},
	} {
		t.Run(name, func(t *testing.T) {
			release := &core.Release{Spec: core.ReleaseSpec{IgnoreDifferences: test.ignored}}
			release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 2}, Stage: test.stage}
			current := &Content{Number: 2, Inherited: test.inherited, DecryptedEarlier: []string{"older"}}
			current.Render.Decrypted = []string{"current", "kept"}
			next := Successor(release, Rendered{Render: manifest.Render{Decrypted: []string{"kept", "next"}}},
				Basis{Current: current, Successful: current, Deployed: current, IsGone: func(manifest.Ref) bool { return false }})
			assert.Equal(t, test.want, next.DecryptedEarlier)
		})
	}
}
