package content

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	password        = harness.EncryptedPassword
	rotatedPassword = "r0tated9Kpvalue"
)

func awaitApplied(a *harness.App, partOfMessage string) {
	a.T.Helper()
	a.Await("Applied to say "+partOfMessage, func(release *core.Release) bool {
		return strings.Contains(harness.Condition(release, core.ConditionApplied).Message, partOfMessage)
	})
}

// assertNoPassword looks for the passwords in the given outputs, and in everything else that convoy shows.
func assertNoPassword(a *harness.App, outputs ...string) {
	a.T.Helper()
	outputs = append(outputs, a.MustKubectl("get", "releases,hookruns,events", "-o", "yaml"))
	for _, command := range []string{"status", "history", "preview", "diff"} {
		// Some of these fail while there is no render, and their errors must be clean too.
		output, _ := a.Kubectl("convoy", "release", command, a.Name)
		outputs = append(outputs, output)
	}
	logs, err := filepath.Glob(filepath.Join(a.Dir, "logs", "convoy-*"))
	require.NoError(a.T, err)
	require.NotEmpty(a.T, logs)
	for _, name := range logs {
		log, err := os.ReadFile(name)
		require.NoError(a.T, err)
		outputs = append(outputs, string(log))
	}
	for _, output := range outputs {
		for _, secret := range []string{password, rotatedPassword, "AGE-SECRET-KEY-1"} {
			assert.NotContains(a.T, output, secret)
			assert.NotContains(a.T, output, base64.RawStdEncoding.EncodeToString([]byte(secret)))
		}
	}
}

// createEncryptedChart deploys a chart whose values file contains the encrypted password.
func createEncryptedChart(a *harness.App, templates string) {
	a.T.Helper()
	a.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/a.yaml": templates, "secrets.yaml": a.SOPSFile("values.yaml")})
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content, release.Spec.Decryption = harness.Chart(), a.CreateKeys("test.agekey")
	require.NoError(a.T, yaml.UnmarshalStrict([]byte("[{type: file, file: {path: /secrets.yaml}}]"), &release.Spec.Content.Helm.Values))
	a.Create(release)
}

func TestAnEncryptedManifestNeedsItsKeyAndItsMAC(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/secret.yaml": a.SOPSFile("pgp.yaml")})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	awaitApplied(a, "app/secret.yaml is encrypted with SOPS: to decrypt it, set the Release's spec.decryption")

	a.Grant("editor", harness.Rule(core.SchemeGroupVersion.Group, "releases", "get", "patch"))
	patch := []string{"patch", "release", a.Name, "--as=editor", "--type=merge", "-p", `{"spec":{"decryption":{"provider":"sops","secretRef":{"name":"keys"}}}}`}
	output, err := a.Kubectl(patch...)
	require.Error(t, err)
	assert.Contains(t, output, `rendering with Secret "keys" requires permission to get it`)
	a.Grant("editor", harness.Rule("", "secrets", "get"))
	a.Eventually("the edit to be allowed", func() bool {
		_, err := a.Kubectl(patch...)
		return err == nil
	})
	awaitApplied(a, `Secret "keys" was not found`)

	a.CreateKeys("other.agekey")
	awaitApplied(a, `the keys in Secret "keys" cannot decrypt it`)
	a.MustKubectl("delete", "secret", "keys")
	a.CreateKeys("test.asc")
	a.AwaitReady(1)
	var secret corev1.Secret
	require.True(t, a.Exists("db", &secret))
	assert.Equal(t, password, string(secret.Data["password"]))

	a.Commit(harness.Files{"app/secret.yaml": strings.Replace(a.SOPSFile("pgp.yaml"), "name: db", "name: other", 1)})
	awaitApplied(a, "its MAC does not match")
	assert.False(t, a.Exists("other", &corev1.Secret{}))
	assert.True(t, a.Exists("db", &corev1.Secret{}))
	assertNoPassword(a)
}

func TestANewKeyDoesNotRenderAgain(t *testing.T) {
	a := newApp(t)
	createEncryptedChart(a, harness.ConfigMap("a", "{{ randAlpha 20 }}"))
	first := a.AwaitReady(1).Status.Render
	a.MustKubectl("patch", "secret", "keys", "-p", `{"data":{"new.agekey":"`+base64.StdEncoding.EncodeToString([]byte(a.SOPSFile("other.agekey")))+`"}}`)
	second := a.Await("the new key to be read", func(release *core.Release) bool { return release.Status.Render.Origin != first.Origin }).Status.Render
	assert.Equal(t, first.RenderRef, second.RenderRef)
}

func TestDiffPreviewAndDriftShowNoDecryptedValue(t *testing.T) {
	a := newApp(t)
	url := harness.ConfigMap("a", "db://app:{{ .Values.password }}@db") + "  plain: visible\n"
	createEncryptedChart(a, url+harness.ConfigMap("b", "{{ print `p=` .Values.password | b64enc }}")+harness.ConfigMap("c", "1")+"  {{ .Values.password }}: a\n")
	a.AwaitReady(1)
	assert.Equal(t, "db://app:"+password+"@db", a.ConfigMapValue("a"))
	preview := a.MustKubectl("convoy", "release", "preview", a.Name)
	assert.Contains(t, preview, "plain: visible")
	assert.NotContains(t, preview, a.ConfigMapValue("b"))
	awaitDiff := func(part string) (diff string) {
		a.Eventually("the diff to show "+part, func() bool {
			diff, _ = a.Kubectl("convoy", "release", "diff", a.Name)
			return strings.Contains(diff, part)
		})
		return diff
	}

	a.Edit(func(release *core.Release) { release.Spec.SyncPolicy.Automatic = false })
	a.AwaitReady(1)
	a.MustKubectl("patch", "configmap", "a", "-p", `{"data":{"value":"by-hand"}}`)
	a.MustKubectl("patch", "configmap", "c", "-p", `{"data":{"`+password+`":"b"}}`)
	drifted := a.Await("the drift", func(release *core.Release) bool { return release.Status.Objects.Drift.Count == 2 })
	assert.Equal(t, []string{"/data/***"}, drifted.Status.Objects.Drift.Objects[1].Fields)
	assertNoPassword(a, awaitDiff("*** (after)"))

	// The objects that would be pruned contain only the old password.
	a.Commit(harness.Files{"app/templates/a.yaml": url, "secrets.yaml": a.SOPSFile("rotated.yaml")})
	diff := awaitDiff("ConfigMap." + a.Namespace + ".b")
	assert.NotContains(t, diff, a.ConfigMapValue("b"))
	assertNoPassword(a, diff)
	a.Sync()
	a.AwaitReady(2)
	assert.Equal(t, "db://app:"+rotatedPassword+"@db", a.ConfigMapValue("a"))
}

func TestErrorsAndHealthShowNoDecryptedValue(t *testing.T) {
	a := newApp(t)
	createEncryptedChart(a, `{{ fail (print "the password " .Values.password " is weak") }}`)
	awaitApplied(a, "the password *** is weak")
	assertNoPassword(a)

	a.Commit(harness.Files{"app/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: '{{ .Values.password }} !'}}}"})
	awaitApplied(a, `Invalid value: "*** !"`)
	dryRun, _ := a.Kubectl("convoy", "release", "sync", a.Name, "--dry-run")
	assert.Contains(t, dryRun, `Invalid value: "*** !"`)
	assertNoPassword(a, dryRun)

	a.Commit(harness.Files{"app/templates/a.yaml": "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None}}"})
	a.AwaitReady(2)
	var service corev1.Service
	require.True(t, a.Exists("db", &service))
	service.Status.Conditions = []metav1.Condition{
		{Type: "Stalled", Status: metav1.ConditionTrue, Reason: "Login", Message: "cannot log in with " + password, LastTransitionTime: metav1.Now()},
	}
	require.NoError(t, a.Client.Status().Update(t.Context(), &service))
	unhealthy := a.Await("the Service to be unhealthy", func(release *core.Release) bool { return len(release.Status.Objects.Problems) > 0 })
	assert.Equal(t, "cannot log in with ***", unhealthy.Status.Objects.Problems[0].Message)
	assertNoPassword(a)
}

func TestAHookShowsNoDecryptedValue(t *testing.T) {
	a := newApp(t)
	hook := func(label string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: migrate, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}, labels: {a: '" + label + "'}}, " +
			"spec: {restartPolicy: Never, containers: [{name: a, image: a, command: ['{{ .Values.password }}']}]}}\n" + harness.ConfigMap("a", "1")
	}
	createEncryptedChart(a, hook("a"))
	pod := a.AwaitPod(core.PhasePreSync, "pod/migrate")
	assert.Equal(t, []string{password}, pod.Spec.Containers[0].Command)
	a.SetPodStatus(pod, corev1.PodFailed, corev1.ContainerState{
		Terminated: &corev1.ContainerStateTerminated{ExitCode: 128, Reason: "StartError", Message: password + " was not found"},
	})
	assert.Contains(t, a.AwaitState(core.PhasePreSync, "pod/migrate", core.HookFailed).Message, "*** was not found")
	assertNoPassword(a)

	a.Commit(harness.Files{"app/templates/a.yaml": hook("{{ .Values.password }} !")})
	a.Await("the hook to be rejected", func(release *core.Release) bool {
		return strings.Contains(harness.Condition(release, core.ConditionLifecycleSucceeded).Message, `Invalid value: "*** !"`)
	})
	assertNoPassword(a)
}
