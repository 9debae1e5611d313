package install

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	example    = "guestbook"
	ofConvoy   = "--selector=app.kubernetes.io/name=convoy"
	helmWaits  = "--timeout=5m"
	storedKind = "clusters.core.convoy.kumodo.io,gitrepositories,releases,releaserevisions,hookruns"
)

// installation is what the steps hand on to one another.
type installation struct {
	// authority is the CA of each APIService.
	authority string
	// stored names the example's objects in convoy's store, with their UIDs.
	stored string
}

func TestAnInstallationFromBeginningToEnd(t *testing.T) {
	var i installation
	for _, step := range []struct {
		name string
		take func(*testing.T)
	}{
		{"one command installs it in a restricted namespace", i.install},
		{"the example runs its hooks in containers", i.runExample},
		{"a call to the receiver fires a Trigger", fireTrigger},
		{"the store is encrypted", i.checkEncryption},
		{"an upgrade keeps the CA and the objects", i.upgrade},
		{"the objects outlive the API server's Pod", i.deleteAPIServer},
		{"it syncs again, and a snapshot takes the store back", i.syncAndRestore},
		{"after an uninstall the workloads stay and namespaces delete", i.uninstall},
		{"installing again brings the objects back", i.reinstall},
		{"without its volume it serves nothing until the restore", i.loseVolume},
		{"in the end nothing is left but the claim", i.removeAll},
	} {
		if !t.Run(step.name, step.take) {
			pods, _ := in(t, home).Kubectl("describe", "pods")
			logs, _ := in(t, home).Kubectl("logs", ofConvoy, "--prefix", "--tail=30")
			t.Fatalf("%s\n%s", pods, logs)
		}
	}
}

// volumeDir is where the node keeps /var/lib/store.
func volumeDir() string {
	return filepath.Join(sandbox.Dir, "node", "lib", "store")
}

// The sandbox has no provisioner.
const volume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: store}
spec:
  capacity: {storage: 8Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/store}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]
`

const encryption = `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: ["*.*"]
    providers:
      - secretbox: {keys: [{name: first, secret: %s}]}
`

func (i *installation) install(t *testing.T) {
	a := in(t, home)
	createRestricted(a)
	require.NoError(t, os.Mkdir(volumeDir(), 0o755))
	apply(a, volume)
	key := make([]byte, 32)
	rand.Read(key)
	a.MustKubectl("create", "secret", "generic", "encryption", "--from-literal=config.yaml="+fmt.Sprintf(encryption, base64.StdEncoding.EncodeToString(key)))

	helmInstall(a)

	i.authority = authorities(a)
	assert.Len(t, strings.Fields(i.authority), 4)
	assert.Empty(t, a.MustKubectl("get", "apiservices", ofConvoy, "--output=jsonpath={..insecureSkipTLSVerify}"))
	a.Eventually("the default health rules", func() bool {
		names, _ := a.Kubectl("get", "globalhealthrulesets", "--selector=convoy.kumodo.io/default=true", "--output=name")
		return strings.Contains(names, "/convoy-default")
	})
	answer, _ := a.Kubectl("auth", "can-i", "create", "pods", "--as=system:serviceaccount:"+home+":convoy-deployer")
	assert.Equal(t, "no\n", answer, "the deployer has no rights until it is given some")
}

func helmInstall(a *harness.App) {
	helmInstallAndWaitForPods(a)
	awaitAPI(a)
}

func helmInstallAndWaitForPods(a *harness.App) {
	colon := strings.LastIndex(*image, ":")
	_, err := helm(a, "install", "convoy", chart, "--wait", helmWaits, "--set=storage.encryptionSecret=encryption",
		"--set=image.repository="+(*image)[:colon], "--set-string=image.tag="+(*image)[colon+1:])
	require.NoError(a.T, err)
}

// awaitAPI waits for the APIServices, and then for kubectl, which may have noted them as unavailable.
func awaitAPI(a *harness.App) {
	a.MustKubectl("wait", "apiservices", ofConvoy, "--for=condition=Available", helmWaits)
	a.Eventually("the API to answer", func() bool {
		_, err := a.Kubectl("get", storedKind+",globalhealthrulesets")
		return err == nil
	})
}

func authorities(a *harness.App) string {
	return a.MustKubectl("get", "apiservices", ofConvoy, "--output=jsonpath={..caBundle}")
}

func stored(a *harness.App) string {
	return a.MustKubectl("get", storedKind, "--output=custom-columns=:kind,:metadata.name,:metadata.uid")
}

func hookLogs(a *harness.App, hook string) string {
	return a.MustKubectl("convoy", "release", "hook", "logs", a.Name, hook)
}

func (i *installation) runExample(t *testing.T) {
	a, files := in(t, example), harness.Root("artifacts", "examples", example)
	require.NoError(t, os.CopyFS(filepath.Join(a.Dir, "git", example, "chart"), os.DirFS(filepath.Join(files, "chart"))))
	a.Git("init", "--initial-branch=main")
	a.CommitQuietly(nil)
	repository, err := os.ReadFile(filepath.Join(files, "repository.yaml"))
	require.NoError(t, err)

	a.MustKubectl("create", "namespace", example)
	a.MustKubectl("create", "rolebinding", "deployer", "--clusterrole=admin", "--serviceaccount="+home+":convoy-deployer")
	apply(a, strings.ReplaceAll(string(repository), "$GIT_URL", a.GitURL),
		"--filename="+filepath.Join(files, "cluster.yaml"), "--filename="+filepath.Join(files, "release.yaml"))
	a.AwaitReady(1)
	assert.Contains(t, hookLogs(a, "migrate"), "migrated the database from no schema to schema 1")
	assert.Contains(t, hookLogs(a, "smoke-test"), "Welcome to the guestbook (schema 1)")

	// The image has no files for time zones.
	inTokyo := harness.Pod("in-tokyo", "true")
	inTokyo.If = `timestamp("2020-01-01T00:00:00Z").getHours("Asia/Tokyo") == 9`
	a.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PostSync = append(hooks.PostSync, inTokyo) })
	a.AwaitState(core.PhasePostSync, inTokyo.Name, core.HookSucceeded)
	i.stored = stored(a)
	assert.Equal(t, 3, strings.Count(i.stored, "HookRun"))
}

func (*installation) checkEncryption(t *testing.T) {
	database, err := os.ReadFile(filepath.Join(volumeDir(), "data", "member", "snap", "db"))
	require.NoError(t, err)
	assert.Positive(t, strings.Count(string(database), "k8s:enc:secretbox:v1:first"))
	assert.Zero(t, strings.Count(string(database), "migrated the database"))
}

// checkStore also shows that no hook has run again, which would have left a HookRun or replaced one.
func (i *installation) checkStore(t *testing.T) {
	a := in(t, example)
	a.Settle()
	a.AwaitReady(1)
	assert.Equal(t, i.stored, stored(a))
}

func apiServerPod(a *harness.App) string {
	return strings.TrimSpace(a.MustKubectl("get", "pods", "--selector=app.kubernetes.io/component=apiserver", "--output=name"))
}

const upgradedValues = `
apiserver:
  extraArgs: [--v=1]
hookExecutor:
  replicas: 2
controllerManager:
  env: [{name: FLAG_DIR, value: /extra}]
  extraArgs: ["--cache-dir=$(FLAG_DIR)/cache"]
  volumes: [{name: extra, emptyDir: {}}]
  volumeMounts: [{name: extra, mountPath: /extra}]
  initContainers:
    - {name: prepare, image: "` + harness.Image + `", command: [mkdir, /extra/cache], volumeMounts: [{name: extra, mountPath: /extra}]}
`

func (i *installation) upgrade(t *testing.T) {
	a := in(t, home)
	before := apiServerPod(a)

	_, err := helm(a, "upgrade", "convoy", chart, "--reuse-values", values(t, upgradedValues), "--wait", helmWaits)
	require.NoError(t, err)
	awaitAPI(a)

	assert.NotEqual(t, before, apiServerPod(a))
	assert.Equal(t, i.authority, authorities(a))
	i.checkStore(t)
}

func (i *installation) deleteAPIServer(t *testing.T) {
	a := in(t, home)
	a.MustKubectl("delete", "globalhealthruleset", "convoy-default")

	a.MustKubectl("delete", apiServerPod(a))
	a.MustKubectl("wait", apiServerPod(a), "--for=condition=Ready", helmWaits)
	awaitAPI(a)

	i.checkStore(t)
	a.MustKubectl("wait", "globalhealthruleset/convoy-default", "--for=create", helmWaits)
}

// snapshotCommand returns a command of docs/backup.md.
func snapshotCommand(t *testing.T, verb, input string) *exec.Cmd {
	command := in(t, home).KubectlCommand(input, "exec", "--stdin", "deploy/convoy-apiserver")
	command.Args = append(command.Args, "--", "convoy-apiserver", "snapshot", verb)
	return command
}

func (i *installation) syncAndRestore(t *testing.T) {
	a := in(t, example)
	snapshot, err := snapshotCommand(t, "save", "").Output()
	require.NoError(t, err)
	a.Sync()
	a.AwaitReady(2)
	assert.Contains(t, hookLogs(a, "migrate"), "migrated the database from schema 1 to schema 2")

	output, err := snapshotCommand(t, "restore", string(snapshot)).CombinedOutput()
	// The server exits on finding the snapshot, and its container may take the command with it.
	t.Logf("The restore said %q, and ended with %v", output, err)
	a.Await("the Release to come back suspended", func(release *core.Release) bool { return release.Spec.Suspend })
	awaitAPI(a)

	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	i.checkStore(t)
}

func helmUninstall(a *harness.App) {
	// Helm 4's own way to wait can stop before it has seen every object, and then reports the others as left behind.
	_, err := helm(a, "uninstall", "convoy", "--wait=legacy", "--cascade=foreground", helmWaits)
	require.NoError(a.T, err)
}

func (*installation) uninstall(t *testing.T) {
	// Its Cluster has a finalizer, which nobody will be there to take off.
	doomed := in(t, "doomed")
	doomed.MustKubectl("create", "namespace", doomed.Namespace)
	doomed.MustKubectl("apply", "--filename="+harness.Root("artifacts", "examples", example, "cluster.yaml"))

	helmUninstall(in(t, home))

	doomed.MustKubectl("delete", "namespace", doomed.Namespace, helmWaits)
	assert.Equal(t, "1 1", in(t, example).MustKubectl("get", "deployments", "--output=jsonpath={..readyReplicas}"))
}

func (i *installation) reinstall(t *testing.T) {
	helmInstall(in(t, home))
	i.checkStore(t)
}

// loseVolume follows docs/backup.md.
func (i *installation) loseVolume(t *testing.T) {
	a, guestbook := in(t, home), in(t, example)
	snapshot, err := snapshotCommand(t, "save", "").Output()
	require.NoError(t, err)
	helmUninstall(a)
	require.NoError(t, os.RemoveAll(filepath.Join(volumeDir(), "data")))

	helmInstallAndWaitForPods(a)
	guestbook.Eventually("the API server to say what to do", func() bool {
		answer, err := guestbook.Kubectl("get", "releases")
		require.Error(t, err, "the empty store has been served")
		return strings.Contains(answer, "snapshot restore")
	})

	output, err := snapshotCommand(t, "restore", string(snapshot)).CombinedOutput()
	t.Logf("The restore said %q, and ended with %v", output, err)
	guestbook.Await("the Release to come back suspended", func(release *core.Release) bool { return release.Spec.Suspend })
	awaitAPI(a)
	guestbook.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	i.checkStore(t)
}

func (*installation) removeAll(t *testing.T) {
	guestbook, a := in(t, example), in(t, home)
	guestbook.Delete()
	guestbook.AwaitGone()
	assert.Empty(t, guestbook.MustKubectl("get", "deployments", "--output=name"))

	helmUninstall(a)

	assert.NotContains(t, a.MustKubectl("get", "apiservices,clusterroles,clusterrolebindings", "--output=name"), "convoy")
	assert.NotContains(t, in(t, "kube-system").MustKubectl("get", "rolebindings", "--output=name"), "convoy")
	assert.Equal(t, "persistentvolumeclaim/convoy-apiserver-data\nsecret/encryption\n",
		a.MustKubectl("get", "all,persistentvolumeclaims,secrets,poddisruptionbudgets", "--output=name"))
	a.MustKubectl("delete", "namespaces", home, example, helmWaits)
}
