package containers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// talker returns a Deployment whose container exits once, and then prints a greeting and becomes ready.
func talker(replicas int, greeting string) harness.Files {
	return harness.Files{"app/web.yaml": fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: state, emptyDir: {}}]
      containers:
        - name: main
          image: %s
          volumeMounts: [{name: state, mountPath: /state}]
          readinessProbe: {exec: {command: [test, -e, /state/ready]}, periodSeconds: 1}
          command: [sh, -c, 'mkdir /state/ran 2>/dev/null && echo crashed && sleep 1 && exit 3; echo starting; printf "\033[2J%s\n"; touch /state/ready; exec sleep 1000']
`, replicas, harness.Image, greeting)}
}

func TestTheLogsOfAWorkload(t *testing.T) {
	app := newApp(t)
	app.Commit(talker(2, "hello"))
	app.Create(app.NewRelease(core.ReleaseLifecycle{}))
	app.AwaitReady(1)
	logs := func(args ...string) (string, error) {
		return app.Kubectl(append([]string{"convoy", "release", "logs", app.Name}, args...)...)
	}
	mustPrint := func(want string, args ...string) {
		t.Helper()
		output, err := logs(args...)
		require.NoError(t, err, output)
		assert.Regexp(t, want, output)
	}
	mustFail := func(want string, args ...string) {
		t.Helper()
		output, err := logs(args...)
		require.Error(t, err, output)
		assert.Contains(t, output, want)
	}
	pod := app.MustKubectl("get", "pods", "--output=jsonpath={.items[0].metadata.name}")
	mustPrint(`^(\[pod/web-\S+/main\] \\x1b\[2Jhello\n){2}$`, "--tail=1")
	mustPrint(`^(\[pod/web-\S+/main\] crashed\n){2}$`, "deploy/web", "--previous")
	mustPrint("^starting\n\x1b\\[2Jhello\n$", "pod/"+pod, "--raw")
	mustFail("choose one of: main", "--container=other")
	mustFail("has no workload", "configmap/config")

	app.Grant("viewer", harness.Rule(core.GroupName, "releases", "get"), harness.Rule(core.GroupName, "releases/health", "get"))
	mustFail("viewer needs these permissions: list on deployments.apps", "--as=viewer")
	app.Grant("viewer", harness.Rule("apps", "*", "list"), harness.Rule("", "pods", "list"))
	mustFail(`cannot get resource "pods/log"`, "--as=viewer")
	mustFail(`cannot get resource "pods/log"`, "--as=viewer", "--follow")
}

func TestFollowingLogsAcrossARollout(t *testing.T) {
	app := newApp(t)
	app.Commit(talker(1, "one"))
	app.Create(app.NewRelease(core.ReleaseLifecycle{}))
	app.AwaitReady(1)

	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer file.Close()
	command := app.KubectlCommand("", "convoy", "release", "logs", app.Name, "deployment/web", "--follow", "--tail=1")
	command.Stdout, command.Stderr = file, file
	require.NoError(t, command.Start())
	await := func(text string) (output string) {
		app.Eventually("the line "+text, func() bool {
			data, err := os.ReadFile(file.Name())
			require.NoError(t, err)
			output = string(data)
			return strings.Contains(output, text)
		})
		return output
	}
	assert.NotContains(t, await("2Jone\n"), "starting")
	app.Commit(talker(1, "two"))
	assert.Contains(t, await("2Jtwo\n"), "/main] starting\n")

	app.Commit(harness.Files{"app/web.yaml": ""})
	app.AwaitReady(3)
	assert.NoError(t, command.Wait(), "the command ends when its object has been pruned")
}
