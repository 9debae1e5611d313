package delivery

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// removedLines creates a Release that waits for a sync request, and returns the lines that its diff shows as removed.
func removedLines(a *harness.App, manifests string, changes ...change) (removed string) {
	a.T.Helper()
	commit(a, manifests)
	create(a, append(changes, manualSync)...)
	a.Await("the comparison with the cluster", func(release *core.Release) bool { return release.Status.Objects.Comparison != "" })
	shown, err := a.Convoy.CoreV1alpha1().Releases(a.Namespace).GetDiff(a.T.Context(), a.Name, metav1.GetOptions{})
	require.NoError(a.T, err)
	for _, object := range shown.Objects {
		for line := range strings.Lines(object.Diff) {
			if strings.HasPrefix(line, "- ") {
				removed += line
			}
		}
	}
	return removed
}

func TestTheDiffShowsWhatATakeoverRemoves(t *testing.T) {
	for name, args := range map[string][]string{"client-side": {"create"}, "server-side": {"apply", "--server-side"}} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			withProbe := func(kind, manifests string) string {
				return strings.Replace(manifests, "env: [", "livenessProbe: {initialDelaySeconds: 600, "+kind+": {port: 80}}, env: [", 1)
			}
			kubectlWith(a, withProbe("httpGet", withSidecar(web("minReadySeconds: 1,", "1"))), append(args, "--field-manager=helm")...)
			a.MustKubectl("set", "env", "deployment/web", "--containers=main", "PERSON=1")

			removed := removedLines(a, withProbe("tcpSocket", web("", "1")))
			for _, field := range []string{"minReadySeconds", "sidecar", "DEBUG", "httpGet"} {
				assert.Contains(t, removed, field)
			}
			assert.NotContains(t, removed, "PERSON")
			assert.NotContains(t, removed, "revisionHistoryLimit", "a default comes back")
			assert.Len(t, liveWeb(a).Spec.Template.Spec.Containers, 2, "the diff changes nothing")
		})
	}
}

func TestTheDiffDoesNotShowWhatATakeoverKeeps(t *testing.T) {
	a := newApp(t)
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {user: a, password: b}}\n"
	const autoscaler = "---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n"
	kubectlWith(a, secret+web("replicas: 2, minReadySeconds: 1, revisionHistoryLimit: 3,", "1"), "create", "--field-manager=helm")
	removed := removedLines(a, strings.Replace(secret, ", password: b", "", 1)+web("", "1")+autoscaler, func(release *core.Release) {
		release.Spec.IgnoreDifferences = []core.IgnoreDifferences{{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/revisionHistoryLimit"}}}
	})
	assert.Equal(t, "-  minReadySeconds: 1\n", removed)
}
