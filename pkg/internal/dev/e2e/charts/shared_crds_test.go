package charts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestReleasesShareTheCRDsOfAChart(t *testing.T) {
	first := newApp(t)
	second, crd := app{first.Named("second")}, "crd/widgets."+first.group()
	first.CommitWithoutPoll(harness.Files{"app/crds/widgets.yaml": first.widgetCRD()})
	release := first.release(object(first.group()+"/v1", "Widget", "'{{ .Release.Name }}'", ""))
	release.Spec.SyncPolicy.Prune.IncludeCRDs = true
	install := func(a app) {
		release := release.DeepCopy()
		release.Name, release.Spec.Content.Helm.ReleaseName = a.Name, a.Name
		a.Create(release)
		a.AwaitReady(1)
		a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	}
	remove := func(a app) {
		a.Delete()
		a.AwaitDeleted()
	}
	install(first)
	uid := first.UID(crd)
	install(second)
	remove(second)
	require.Equal(t, uid, first.UID(crd), "the Release that shares the CRD must not delete it")

	install(second)
	first.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	first.Commit(harness.Files{"app/crds/widgets.yaml": first.widgetCRD("version: '2'")})
	second.AwaitReady(2)
	assert.Contains(t, second.AwaitReason(core.ConditionInSync, core.ReasonOutOfSync).Message, "is shared with Release "+first.Namespace+"/app")
	first.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	second.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)

	remove(first)
	require.Equal(t, uid, first.UID(crd), "the owner must not delete a CRD that another Release uses")
	assert.Contains(t, second.widgets(), `"name":"second"`)
	second.AwaitExecutor()
	second.AwaitReady(2)
	second.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)

	remove(second)
	assert.Empty(t, first.UID(crd), "the last Release deletes the CRD")
}

func TestAReleaseLooksAfterASharedCRDWhoseOwnerWasDeleted(t *testing.T) {
	first := newApp(t)
	second, crd := app{first.Named("second")}, "crd/widgets."+first.group()
	first.CommitWithoutPoll(harness.Files{"app/crds/widgets.yaml": first.widgetCRD()})
	release := first.release(harness.ConfigMap("'{{ .Release.Name }}'", "1"))
	for _, a := range []app{first, second} {
		release := release.DeepCopy()
		release.Name, release.Spec.Content.Helm.ReleaseName = a.Name, a.Name
		a.Create(release)
		a.AwaitReady(1)
	}
	first.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	first.Commit(harness.Files{"app/crds/widgets.yaml": strings.Replace(first.widgetCRD(), "{type: object}", "{type: object, description: new}", 1)})
	second.AwaitReady(2)
	first.Delete()
	first.AwaitDeleted()
	drift := second.AwaitReason(core.ConditionInSync, core.ReasonDrifted).Message
	assert.Contains(t, drift, "/spec/versions")
	assert.NotContains(t, drift, "/metadata")

	first.MustKubectl("delete", crd, "--wait=false")
	second.Eventually("the CRD to be restored from the remaining Release's render", func() bool {
		output, _ := second.Kubectl("get", crd, "--output=yaml")
		return strings.Contains(output, "description: new")
	})
}
