package operations

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var currentKey = "key"

func keysFile() string {
	return filepath.Join(sandbox.Dir, "encryption.yaml")
}

// writeKeys writes the EncryptionConfiguration that docs/operations.md describes. The first key is used for encryption.
func writeKeys(names ...string) error {
	var keys []string
	for _, name := range names {
		secret := sha256.Sum256([]byte(name))
		keys = append(keys, fmt.Sprintf("{name: %s, secret: %q}", name, base64.StdEncoding.EncodeToString(secret[:])))
	}
	return os.WriteFile(keysFile(), fmt.Appendf(nil, `
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: ["*.*"]
    providers:
      - secretbox: {keys: [%s]}
`, strings.Join(keys, ", ")), 0o600)
}

// isOnDisk reports whether the text is in any file of the embedded etcd, including its write-ahead log.
func isOnDisk(t *testing.T, text string) (found bool) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(filepath.Join(sandbox.Dir, "data", "data"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		found = found || bytes.Contains(content, []byte(text))
		return err
	}))
	return found
}

func TestStoredObjectsAreEncrypted(t *testing.T) {
	const marker = "marker-that-must-stay-private"
	a := sandbox.NewApp(t)
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job(marker, "true")}})
	revisions, runs := &core.ReleaseRevisionList{}, &core.HookRunList{}
	list(a, revisions)
	list(a, runs)
	require.NotEmpty(t, revisions.Items)
	require.NotEmpty(t, runs.Items)
	saved := save(t)

	// The first string is in the Release. The second string is also in the Release's revision and HookRun.
	for _, private := range []string{`"name":"` + marker, string(a.Release().UID)} {
		assert.False(t, isOnDisk(t, private), private)
		assert.False(t, bytes.Contains(saved, []byte(private)), private)
	}
	assert.True(t, isOnDisk(t, a.Namespace), "etcd's keys are not encrypted, so the search must find the namespace")
	assert.True(t, bytes.Contains(saved, []byte(a.Namespace)))
}

// allKinds selects every stored object. The category "convoy" does not include the internal kinds.
const allKinds = "convoy,notificationqueues,difftasks,treetasks"

func TestTheManualRewritesEveryKindForANewKey(t *testing.T) {
	manual, err := os.ReadFile(harness.Root("docs", "operations.md"))
	require.NoError(t, err)
	assert.Contains(t, string(manual), "kubectl get "+allKinds+" --all-namespaces -o json | kubectl patch -f - --type merge -p '{}'")

	groups, err := sandbox.Convoy.Discovery().ServerPreferredResources()
	require.NoError(t, err)
	kinds := []string{"convoy"}
	for _, group := range groups {
		for _, resource := range group.APIResources {
			isConvoys := strings.Contains(group.GroupVersion, "convoy.kumodo.io/") || strings.HasPrefix(group.GroupVersion, "pullup.dev/")
			if isConvoys && !slices.Contains(resource.Categories, "convoy") {
				kinds = append(kinds, resource.Name)
			}
		}
	}
	assert.ElementsMatch(t, strings.Split(allKinds, ","), kinds)
}

func TestTheEncryptionKeyCanBeRotated(t *testing.T) {
	a := sandbox.NewApp(t)
	receiver := notifyOfSyncs(a)
	receiver.FailAll(providertest.Response{Status: http.StatusServiceUnavailable})
	deploy(a, core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{gate("migrate")}})
	awaitBacklog(a, 1)
	before := a.MustKubectl("get", "convoy", "--output=name")

	old := currentKey
	currentKey += "-next"
	require.NoError(t, writeKeys(currentKey))
	stopped := pid(a, apiServer)
	require.NoError(t, a.Signal(apiServer, syscall.SIGTERM))
	// A connection that is opened while the old process is shutting down would keep that process alive for a minute.
	a.Eventually("another API server to start", func() bool {
		started, err := a.PID(apiServer)
		return err == nil && started != stopped
	})
	url, _ := urls(t, apiServer)
	a.Eventually("the API server to report that it is not ready without the old key", func() bool {
		_, checks := fetch(a.Sandbox, url+"/readyz")
		return strings.Contains(checks, "[-]releases") && strings.Count(checks, "[-]") == 1
	})

	require.NoError(t, writeKeys(currentKey, old))
	restart(a, apiServer)
	a.Eventually("every object to be rewritten", func() bool {
		all, err := a.KubectlCommand("", "get", allKinds, "--all-namespaces", "--output=json").Output()
		if err != nil {
			// Discovery can still be out of date after the restart.
			return false
		}
		// Remove the --namespace flag, because kubectl would reject the objects of other namespaces.
		patch := a.KubectlCommand(string(all), "patch", "--filename=-", "--type=merge", "--patch={}")
		patch.Args = patch.Args[:len(patch.Args)-1]
		output, err := patch.CombinedOutput()
		require.True(t, err == nil || bytes.Contains(output, []byte("NotFound")), "%s", output)
		return err == nil
	})
	require.NoError(t, writeKeys(currentKey))
	restart(a, apiServer)

	a.Eventually("every object to be readable with only the new key", func() bool {
		_, err := a.Kubectl("get", allKinds, "--all-namespaces")
		return err == nil
	})
	assert.Equal(t, before, a.MustKubectl("get", "convoy", "--output=name"))
	a.AwaitExecutor()
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())
	receiver.Recover()
	a.Eventually("the notification that was waiting", func() bool { return len(receiver.Received()) > 0 })
	a.MustKubectl("delete", "notifier", "syncs")
}
