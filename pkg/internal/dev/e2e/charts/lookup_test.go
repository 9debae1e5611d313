package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// generatedPassword is a Secret that keeps its password with lookup, and a ConfigMap with a value that every render changes.
const generatedPassword = `{{- $found := lookup "v1" "Secret" .Release.Namespace "db" }}
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $found }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: random}
data: {value: {{ randAlphaNum 20 | quote }} }
`

func (a app) password() string {
	var secret corev1.Secret
	a.Exists("db", &secret)
	return string(secret.Data["password"])
}

func (a app) rotatePassword(password string) {
	a.MustKubectl("patch", "secret", "db", "--patch", fmt.Sprintf(`{"stringData": {"password": %q}}`, password))
}

func TestARotatedPasswordIsKept(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword, version("1"))
	first := a.AwaitReady(1).Status.Render.RenderRef
	a.Sync()
	require.Equal(t, first, a.AwaitReady(2).Status.Render.RenderRef, "convoy's own writes must not cause a new render")

	a.rotatePassword("rotated")
	drifted := a.AwaitReason(core.ConditionInSync, core.ReasonDrifted)
	assert.Contains(t, drifted.Message, "kubectl convoy release sync app")
	// The repair of another object shows that self-heal has had its chance.
	a.MustKubectl("delete", "configmap", "version")
	a.Eventually("the ConfigMap to be repaired", func() bool { return a.ConfigMapValue("version") == "1" })
	require.Equal(t, "rotated", a.password())

	a.Sync()
	second := a.AwaitReady(3).Status.Render.RenderRef
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.Equal(t, "rotated", a.password())
	a.Sync()
	assert.Equal(t, second, a.AwaitReady(4).Status.Render.RenderRef)

	a.MustKubectl("delete", "secret", "db")
	a.Eventually("the Secret to be restored", func() bool { return a.password() == "rotated" })
}

func TestAStoredRenderDoesNotBringAnOldPasswordBack(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword, version("1"))
	a.AwaitReady(1)
	a.upgrade(generatedPassword, version("2"))
	a.AwaitReady(2)

	a.rotatePassword("before the revert")
	a.upgrade(generatedPassword, version("1"))
	a.AwaitReady(3)
	assert.Equal(t, "before the revert", a.password())

	a.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	a.upgrade(generatedPassword, version("3"))
	a.Await("the next sync to be rendered", func(release *core.Release) bool { return release.Status.Render.Number == 4 })
	a.rotatePassword("while the sync was held")
	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	a.AwaitReady(4)
	assert.Equal(t, "while the sync was held", a.password())
}

func TestASyncSeesACRDThatTheChartTestsFor(t *testing.T) {
	a := newApp(t)
	a.install("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: version}, data: {value: '{{ .Capabilities.APIVersions.Has \"" + a.group() + "/v1\" }}'}}\n")
	a.AwaitReady(1)
	require.Equal(t, "false", a.ConfigMapValue("version"))

	output, err := a.KubectlWithInput(a.widgetCRD(), "apply", "--filename=-")
	require.NoError(t, err, output)
	a.Eventually("the CRD to be discovered", func() bool {
		output, _ := a.Kubectl("api-versions")
		return strings.Contains(output, a.group()+"/v1")
	})
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "true", a.ConfigMapValue("version"))
}

func TestRefreshAlwaysRendersAgain(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword)
	a.AwaitReady(1)
	password, random := a.password(), a.ConfigMapValue("random")

	a.MustKubectl("convoy", "release", "sync", "app", "--refresh", "--wait")
	refreshed := a.ConfigMapValue("random")
	assert.NotEqual(t, random, refreshed)
	assert.Equal(t, password, a.password())

	a.MustKubectl("convoy", "release", "sync", "app", "--wait")
	assert.Equal(t, refreshed, a.ConfigMapValue("random"), "a later sync must use the refreshed render")
}

func TestAReplacedSecretIsKept(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword, version("1"))
	a.AwaitReady(1)

	// The new Secret has none of convoy's labels, so the watch reports it as deleted.
	output, err := a.KubectlWithInput(object("v1", "Secret", "db", "stringData: {password: replaced}"), "replace", "--filename=-")
	require.NoError(t, err, output)
	a.MustKubectl("delete", "configmap", "version")
	a.Eventually("the ConfigMap to be repaired", func() bool { return a.ConfigMapValue("version") == "1" })
	a.Await("the change to be reported", func(release *core.Release) bool { return release.Status.Objects.Drift.Count == 1 })
	require.Equal(t, "replaced", a.password())

	a.Sync()
	a.AwaitReady(2)
	a.AwaitReason(core.ConditionInSync, core.ReasonSucceeded)
	assert.Equal(t, "replaced", a.password())
}

func TestNoSyncRevertsAPasswordThatWasRotatedAfterItsRender(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword, version("1"))
	a.AwaitReady(1)

	a.upgrade(generatedPassword, version("2"), job("migrate", helm("pre-upgrade")))
	a.AwaitPod(preSync, "job/migrate")
	a.rotatePassword("during the hook")
	a.succeed(preSync, "job/migrate")
	a.AwaitReady(2)
	assert.Contains(t, a.AwaitReason(core.ConditionInSync, core.ReasonDrifted).Message, "release sync app")
	require.Equal(t, "during the hook", a.password())

	a.MustKubectl("convoy", "release", "rollback", "app", "--to=1", "--wait")
	a.AwaitReady(3)
	assert.Contains(t, a.AwaitReason(core.ConditionInSync, core.ReasonDrifted).Message, "release unpin app")
	a.Sync()
	a.AwaitReady(4)
	assert.Equal(t, "during the hook", a.password())
}

func TestASyncOfSelectedObjectsAfterARotationCausesNoFullSync(t *testing.T) {
	a := newApp(t)
	a.install(generatedPassword, version("1"))
	first := a.AwaitReady(1).Status.Render.RenderRef
	a.rotatePassword("rotated")

	a.MustKubectl("convoy", "release", "sync", "app", "--resource=ConfigMap/version", "--wait")
	assert.Equal(t, first, a.AwaitReady(2).Status.Render.RenderRef)
	assert.Equal(t, "rotated", a.password())
}
