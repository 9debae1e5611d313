package install

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	example        = "guestbook"
	convoySelector = "--selector=app.kubernetes.io/name=convoy"
	timeoutFlag    = "--timeout=5m"
	storedKinds    = "clusters.core.convoy.kumodo.io,gitrepositories,releases,releaserevisions,hookruns"
)

// installation is the state that the steps of the test share.
type installation struct {
	// caBundle contains the CA certificates of all APIServices.
	caBundle string
	// stored lists the example's objects in convoy's store, with their UIDs.
	stored string
}

func TestTheLifeCycleOfAnInstallation(t *testing.T) {
	var i installation
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"one command installs convoy in a restricted namespace", i.install},
		{"the example runs its hooks in containers", i.runExample},
		{"a request to convoy-webhook fires a Trigger", fireTrigger},
		{"the store is encrypted", i.checkEncryption},
		{"an upgrade to two shards keeps the CA and the objects", i.upgrade},
		{"the API server can use the host network and another port", i.changeNetwork},
		{"the objects survive the deletion of the API server's Pod", i.deleteAPIServer},
		{"restoring a snapshot undoes a later sync in the store", i.syncAndRestore},
		{"after an uninstall the workloads keep running and namespaces can be deleted", i.uninstall},
		{"after a reinstall the objects are served again", i.reinstall},
		{"after the volume is lost no objects are served until a restore", i.loseVolume},
		{"the final uninstall leaves only the PVC", i.removeAll},
	} {
		if !t.Run(step.name, step.run) {
			pods, _ := appIn(t, convoyNamespace).Kubectl("describe", "pods")
			logs, _ := appIn(t, convoyNamespace).Kubectl("logs", convoySelector, "--prefix", "--tail=30")
			t.Fatalf("%s\n%s", pods, logs)
		}
	}
}

// volumeDir returns the directory that the sandbox's node sees as /var/lib/store.
func volumeDir() string {
	return filepath.Join(sandbox.Dir, "node", "lib", "store")
}

// The sandbox has no storage provisioner, so the test creates this PersistentVolume.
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
	a := appIn(t, convoyNamespace)
	createRestricted(a)
	require.NoError(t, os.Mkdir(volumeDir(), 0o755))
	apply(a, volume)
	key := make([]byte, 32)
	rand.Read(key)
	a.MustKubectl("create", "secret", "generic", "encryption", "--from-literal=config.yaml="+fmt.Sprintf(encryption, base64.StdEncoding.EncodeToString(key)))

	helmInstall(a)

	i.caBundle = caBundles(a)
	assert.Len(t, strings.Fields(i.caBundle), 4)
	assert.Empty(t, a.MustKubectl("get", "apiservices", convoySelector, "--output=jsonpath={..insecureSkipTLSVerify}"))
	a.Eventually("the default health rules", func() bool {
		names, _ := a.Kubectl("get", "globalhealthrulesets", "--selector=convoy.kumodo.io/default=true", "--output=name")
		return strings.Contains(names, "/convoy-default")
	})
	response, _ := a.Kubectl("auth", "can-i", "create", "pods", "--as=system:serviceaccount:"+convoyNamespace+":convoy-deployer")
	assert.Equal(t, "no\n", response, "the deployer must have no permissions by default")
}

func helmInstall(a *harness.App) {
	helmInstallAndWaitForPods(a)
	awaitAPI(a)
}

func helmInstallAndWaitForPods(a *harness.App) {
	colon := strings.LastIndex(*image, ":")
	_, err := a.Helm("install", "convoy", chart, "--wait", timeoutFlag, "--set=storage.encryptionSecret=encryption",
		"--set=image.repository="+(*image)[:colon], "--set-string=image.tag="+(*image)[colon+1:])
	require.NoError(a.T, err)
}

// awaitAPI waits until the APIServices are available. It then waits until kubectl works, because kubectl may have cached them as
// unavailable.
func awaitAPI(a *harness.App) {
	a.MustKubectl("wait", "apiservices", convoySelector, "--for=condition=Available", timeoutFlag)
	a.Eventually("the API to respond", func() bool {
		_, err := a.Kubectl("get", storedKinds+",globalhealthrulesets")
		return err == nil
	})
}

func caBundles(a *harness.App) string {
	return a.MustKubectl("get", "apiservices", convoySelector, "--output=jsonpath={..caBundle}")
}

func stored(a *harness.App) string {
	return a.MustKubectl("get", storedKinds, "--output=custom-columns=:kind,:metadata.name,:metadata.uid")
}

func hookLogs(a *harness.App, hook string) string {
	return a.MustKubectl("convoy", "release", "hook", "logs", a.Name, hook)
}

func (i *installation) runExample(t *testing.T) {
	a, files := appIn(t, example), harness.Root("artifacts", "examples", example)
	require.NoError(t, os.CopyFS(filepath.Join(a.Dir, "git", example, "chart"), os.DirFS(filepath.Join(files, "chart"))))
	a.Git("init", "--initial-branch=main")
	a.CommitWithoutPoll(nil)
	repository, err := os.ReadFile(filepath.Join(files, "repository.yaml"))
	require.NoError(t, err)

	a.MustKubectl("create", "namespace", example)
	a.MustKubectl("create", "rolebinding", "deployer", "--clusterrole=admin", "--serviceaccount="+convoyNamespace+":convoy-deployer")
	apply(a, strings.ReplaceAll(string(repository), "$GIT_URL", a.GitURL),
		"--filename="+filepath.Join(files, "cluster.yaml"), "--filename="+filepath.Join(files, "release.yaml"))
	a.AwaitReady(1)
	assert.Contains(t, hookLogs(a, "migrate"), "migrated the database from no schema to schema 1")
	assert.Contains(t, hookLogs(a, "smoke-test"), "Welcome to the guestbook (schema 1)")

	// convoy's image contains no time zone files, so this shows that the time zone data is built into the executor.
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

// checkStore checks that the store has the same objects as before. This also shows that no hook has run again, because a new run
// would have added or replaced a HookRun.
func (i *installation) checkStore(t *testing.T) {
	a := appIn(t, example)
	a.AwaitExecutor()
	a.AwaitReady(1)
	assert.Equal(t, i.stored, stored(a))
}

func apiServerPod(a *harness.App) string {
	return strings.TrimSpace(a.MustKubectl("get", "pods", "--selector=app.kubernetes.io/component=apiserver", "--output=name"))
}

const upgradedValues = `
shards: 2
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
	a := appIn(t, convoyNamespace)
	before := apiServerPod(a)

	_, err := a.Helm("upgrade", "convoy", chart, "--reuse-values", values(t, upgradedValues), "--wait", timeoutFlag)
	require.NoError(t, err)
	awaitAPI(a)

	assert.NotEqual(t, before, apiServerPod(a))
	assert.Equal(t, i.caBundle, caBundles(a))
	a.Eventually("each replica of the hook executor to hold one shard", func() bool {
		holders, _ := a.Kubectl("get", "lease/convoy-hook-executor-shard-0", "lease/convoy-hook-executor-shard-1", "--output=jsonpath={..holderIdentity}")
		return len(slices.Compact(strings.Fields(holders))) == 2
	})
	i.checkStore(t)
}

func (i *installation) deleteAPIServer(t *testing.T) {
	a := appIn(t, convoyNamespace)
	a.MustKubectl("delete", "globalhealthruleset", "convoy-default")

	a.MustKubectl("delete", apiServerPod(a))
	a.MustKubectl("wait", apiServerPod(a), "--for=condition=Ready", timeoutFlag)
	awaitAPI(a)

	i.checkStore(t)
	a.MustKubectl("wait", "globalhealthruleset/convoy-default", "--for=create", timeoutFlag)
}

// snapshotCommand returns one of the snapshot commands that docs/backup.md describes.
func snapshotCommand(t *testing.T, verb, input string) *exec.Cmd {
	command := appIn(t, convoyNamespace).KubectlCommand(input, "exec", "--stdin", "deploy/convoy-apiserver")
	command.Args = append(command.Args, "--", "convoy-apiserver", "snapshot", verb)
	return command
}

func (i *installation) syncAndRestore(t *testing.T) {
	a := appIn(t, example)
	snapshot, err := snapshotCommand(t, "save", "").Output()
	require.NoError(t, err)
	a.Sync()
	a.AwaitReady(2)
	assert.Contains(t, hookLogs(a, "migrate"), "migrated the database from schema 1 to schema 2")

	output, err := snapshotCommand(t, "restore", string(snapshot)).CombinedOutput()
	// The error is only logged. The server exits when it finds the restored snapshot, and the command may be killed together with
	// the server's container.
	t.Logf("The restore command printed %q, and returned the error %v", output, err)
	a.Await("the Release to be restored as suspended", func(release *core.Release) bool { return release.Spec.Suspend })
	awaitAPI(a)

	a.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	i.checkStore(t)
}

func helmUninstall(a *harness.App) {
	// Helm 4's default wait strategy can stop before it has seen every object, and then reports the other objects as not deleted.
	_, err := a.Helm("uninstall", "convoy", "--wait=legacy", "--cascade=foreground", timeoutFlag)
	require.NoError(a.T, err)
}

func (*installation) uninstall(t *testing.T) {
	// The Cluster in this namespace has a finalizer, and after the uninstall no controller is left to remove the finalizer.
	leftover := appIn(t, "leftover")
	leftover.MustKubectl("create", "namespace", leftover.Namespace)
	leftover.MustKubectl("apply", "--filename="+harness.Root("artifacts", "examples", example, "cluster.yaml"))

	helmUninstall(appIn(t, convoyNamespace))

	leftover.MustKubectl("delete", "namespace", leftover.Namespace, timeoutFlag)
	assert.Equal(t, "1 1", appIn(t, example).MustKubectl("get", "deployments", "--output=jsonpath={..readyReplicas}"))
}

func (i *installation) reinstall(t *testing.T) {
	helmInstall(appIn(t, convoyNamespace))
	i.checkStore(t)
}

// loseVolume deletes the store's data, and recovers as docs/backup.md describes.
func (i *installation) loseVolume(t *testing.T) {
	a, guestbook := appIn(t, convoyNamespace), appIn(t, example)
	snapshot, err := snapshotCommand(t, "save", "").Output()
	require.NoError(t, err)
	helmUninstall(a)
	require.NoError(t, os.RemoveAll(filepath.Join(volumeDir(), "data")))

	helmInstallAndWaitForPods(a)
	guestbook.Eventually("the API server to explain how to restore the store", func() bool {
		response, err := guestbook.Kubectl("get", "releases")
		require.Error(t, err, "the empty store must not be served")
		return strings.Contains(response, "snapshot restore")
	})

	output, err := snapshotCommand(t, "restore", string(snapshot)).CombinedOutput()
	t.Logf("The restore command printed %q, and returned the error %v", output, err)
	guestbook.Await("the Release to be restored as suspended", func(release *core.Release) bool { return release.Spec.Suspend })
	awaitAPI(a)
	guestbook.Edit(func(release *core.Release) { release.Spec.Suspend = false })
	i.checkStore(t)
}

func (*installation) removeAll(t *testing.T) {
	guestbook, a := appIn(t, example), appIn(t, convoyNamespace)
	guestbook.Delete()
	guestbook.AwaitDeleted()
	assert.Empty(t, guestbook.MustKubectl("get", "deployments", "--output=name"))

	helmUninstall(a)

	assert.NotContains(t, a.MustKubectl("get", "apiservices,clusterroles,clusterrolebindings", "--output=name"), "convoy")
	assert.NotContains(t, appIn(t, "kube-system").MustKubectl("get", "rolebindings", "--output=name"), "convoy")
	assert.Equal(t, "persistentvolumeclaim/convoy-apiserver-data\nsecret/encryption\n",
		a.MustKubectl("get", "all,persistentvolumeclaims,secrets,poddisruptionbudgets", "--output=name"))
	a.MustKubectl("delete", "namespaces", convoyNamespace, example, timeoutFlag)
}
