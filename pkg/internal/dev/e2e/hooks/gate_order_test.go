package hooks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func crdManifest(group, kind, plural, subresources string) string {
	return fmt.Sprintf("---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},\n"+
		"  spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1alpha1, served: true, storage: true,\n"+
		"  subresources: {%[4]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}\n",
		group, kind, plural, subresources)
}

func TestAFailedGateBlocksTheChartsHookOfEqualWeightAndItsCRDs(t *testing.T) {
	app := newApp(t)
	group := app.Namespace + ".example.com"
	crd := func() string {
		return app.MustKubectl("get", "crd", "widgets."+group, "--ignore-not-found", "--output=name")
	}
	app.Commit(harness.Files{"app/all.yaml": crdManifest(group, "Widget", "widgets", "") + jobManifest("migrate", "helm.sh/hook: pre-install", "", "")})
	app.Create(app.NewRelease(hooks{PreSync: list{pod("backup", gate)}}))

	failed := fail(app, preSync, "backup")
	require.False(t, app.Exists("migrate", &batchv1.Job{}))
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)
	assert.Empty(t, crd())

	require.NoError(t, app.RequestHookAction(core.ActionSkip, failed.Reference()))
	app.AwaitPod(preSync, "job/migrate")
	assert.NotEmpty(t, crd())
	succeed(app, preSync, "job/migrate")
	app.AwaitReady(1)
}
