package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAPodIsRecreatedToAddAContainer(t *testing.T) {
	a := newApp(t)
	podWith := func(more string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: '" + harness.Image + "'}, " + more + "]}}\n"
	}
	deploy(a, podWith(""), func(release *core.Release) { release.Spec.SyncPolicy.Options.Recreate = true })
	commit(a, podWith("{name: sidecar, image: '"+harness.Image+"'}"))
	a.AwaitReady(2)
	pod := &corev1.Pod{}
	require.True(t, a.Exists("web", pod))
	assert.Len(t, pod.Spec.Containers, 2)
}
