package hookplan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestPlanDoesNotGuess(t *testing.T) {
	for name, test := range map[string]struct {
		condition, command string
		gaps               []gap
		want               string
		built              bool
	}{
		"a true if runs":                       {condition: `cluster.region == "eu"`, want: "yes", built: true},
		"a false if does not":                  {condition: `sync.kind == "Install"`, want: "no: its if is false"},
		"a broken if does not":                 {condition: `cluster.zone == "a"`, want: "no: its if is broken"},
		"an if on an unread Cluster is open":   {condition: `!has(cluster.zone)`, gaps: []gap{ClusterGap}, want: "unknown: its if needs the Cluster", built: true},
		"an if that needs no Cluster is known": {condition: `release.name == "shop"`, command: "cluster", gaps: []gap{ClusterGap}, want: "yes", built: true},
		"a template on an unread render":       {command: `{{ index .sync.images "a" }}`, gaps: []gap{RevisionGap}, want: "its template needs the render"},
		"a template on a failure yet to come":  {command: "{{ .sync.failure.stage }}", want: "its template needs the sync's failure"},
		"a missing key is named":               {command: "{{ .cluster.zone }}", want: "zone"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := clitest.PodHook("report", 0, test.command)
			spec.If = test.condition
			release := clitest.ReleaseAt(core.StageDone)
			release.Lifecycle = core.ReleaseLifecycle{SyncFailed: []core.LifecycleHookSpec{spec}}
			cluster := &core.Cluster{Spec: core.ClusterSpec{Metadata: map[string]string{"region": "eu"}}}

			hooks := Plan(Input{release, cluster, &revision.Content{}, test.gaps})
			require.Len(t, hooks, 1)
			assert.Contains(t, hooks[0].Verdict(), test.want)
			assert.Equal(t, test.built, hooks[0].Workload != nil)
		})
	}
}

func TestPlanHidesTheDataOfASecret(t *testing.T) {
	secret := withoutSecrets(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"key": "c2VjcmV0"}, "stringData": "misplaced",
	}})
	assert.Equal(t, map[string]any{"apiVersion": "v1", "kind": "Secret", "data": map[string]any{"key": "(hidden)"}}, secret.Object)
}
