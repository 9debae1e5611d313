package containers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
)

// script returns the fields of a container that runs a shell script.
func script(text string) string {
	return fmt.Sprintf("image: %q, command: [sh, -c, %q]", harness.Image, text)
}

var serves = script("exec sleep 3600")

// workloadOf returns the manifest of a workload, given further fields of its Pod and the fields of its container.
func workloadOf(kind, name, pod, container string) string {
	spec := fmt.Sprintf("{%s terminationGracePeriodSeconds: 1, containers: [{name: main, %s}]}", pod, container)
	switch kind {
	case "Pod":
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: %s}", name, spec)
	case "Job":
		return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0, template: {spec: %s}}}", name, spec)
	default:
		return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[2]s}}, "+
			"template: {metadata: {labels: {app: %[2]s}}, spec: %s}}}", kind, name, spec)
	}
}

func statusOf(app *harness.App, args ...string) string {
	app.T.Helper()
	return app.MustKubectl(append([]string{"convoy", "release", "status", app.Name}, args...)...)
}

// awaitCause waits until the Healthy condition matches a pattern.
func awaitCause(app *harness.App, pattern string) metav1.Condition {
	app.T.Helper()
	want := regexp.MustCompile(pattern)
	return harness.Condition(app.Await("the cause "+pattern, func(release *core.Release) bool {
		return want.MatchString(harness.Condition(release, core.ConditionHealthy).Message)
	}), core.ConditionHealthy)
}

// awaitStatus waits until the output of "release status" matches a pattern, and returns that output.
func awaitStatus(app *harness.App, pattern string, args ...string) (output string) {
	app.T.Helper()
	want := regexp.MustCompile(pattern)
	defer func() { app.T.Log(output) }()
	app.Eventually("release status to print "+pattern, func() bool {
		output = statusOf(app, args...)
		return want.MatchString(output)
	})
	return output
}

func eventsIn(app *harness.App, selector client.MatchingFields) []corev1.Event {
	var events corev1.EventList
	require.NoError(app.T, app.Client.List(app.T.Context(), &events, client.InNamespace(app.Namespace), selector))
	return events.Items
}

// firstReport returns when Kubernetes first reported a failure of a workload, or of an object whose name begins with the workload's name.
func firstReport(app *harness.App, name string) time.Time {
	reports := []time.Time{time.Now()}
	for _, event := range eventsIn(app, client.MatchingFields{"type": corev1.EventTypeWarning}) {
		if event.InvolvedObject.Kind != "Release" && strings.HasPrefix(event.InvolvedObject.Name, name) {
			reports = append(reports, event.CreationTimestamp.Time)
		}
	}
	var pods corev1.PodList
	require.NoError(app.T, app.Client.List(app.T.Context(), &pods, client.InNamespace(app.Namespace)))
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
				if ended != nil && strings.HasPrefix(pod.Name, name) {
					reports = append(reports, ended.FinishedAt.Time)
				}
			}
		}
	}
	return slices.MinFunc(reports, time.Time.Compare)
}

// This test is not parallel, because it starts many Pods at once. Together with the Pods of the other tests, a container can take a
// minute to start on two cores.
func TestStatusNamesTheCauseOfAnUnhealthyWorkload(t *testing.T) {
	const usesDisk = ", resources: {requests: {ephemeral-storage: 2Mi}}"
	cases := map[string]struct{ kind, pod, container, want string }{
		"crash": {"Deployment", "", script("exit 3"), `Pod crash-\S+: container main .*exited with code 3`},
		"init":  {"StatefulSet", "initContainers: [{name: prepare, " + script("exit 4") + "}],", serves, `Pod init-0: init container prepare .*exited with code 4`},
		// The container runtime does not always notice why the kernel has killed a container.
		"memory": {
			"Pod", "", script("dd if=/dev/zero of=/dev/null bs=100M count=1") + ", resources: {limits: {memory: 24Mi}}",
			`container main .*exited with code 137( \(OOMKilled\))?`,
		},
		"job": {"Job", "restartPolicy: Never,", script("exit 5"), `Pod job-\S+: container main exited with code 5`},
		// Nothing listens on this port of the node's loopback interface.
		"image": {"DaemonSet", "", "image: 'localhost:1/absent:1'", `container main cannot start: (ErrImagePull|ImagePullBackOff): .*localhost:1/absent`},
		"secret": {
			"ReplicaSet", "", serves + ", env: [{name: A, valueFrom: {secretKeyRef: {name: absent, key: a}}}]", `container main cannot start: .*secret "absent" not found`,
		},
		"key": {
			"Deployment", "", serves + ", env: [{name: A, valueFrom: {configMapKeyRef: {name: kube-root-ca.crt, key: absent}}}]", `couldn't find key absent in ConfigMap`,
		},
		"volume": {
			"Deployment", "volumes: [{name: key, secret: {secretName: absent}}],", serves + ", volumeMounts: [{name: key, mountPath: /key}]",
			`it cannot start: FailedMount: .*secret "absent" not found`,
		},
		"readiness": {"Deployment", "", serves + ", readinessProbe: {tcpSocket: {port: 81}, periodSeconds: 2}", `container main .*Readiness probe failed: dial tcp`},
		"liveness": {
			"Deployment", "", serves + ", readinessProbe: {tcpSocket: {port: 81}, initialDelaySeconds: 600}, livenessProbe: {tcpSocket: {port: 81}, periodSeconds: 2, failureThreshold: 1}",
			`container main .*exited with code 137: Liveness probe failed`,
		},
		"node":      {"Deployment", "nodeSelector: {disk: tape},", serves, `it cannot be scheduled: .*didn't match Pod's node affinity/selector`},
		"pvc":       {"Deployment", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],", serves, `it cannot be scheduled because PVC data is not bound`},
		"quota":     {"Deployment", "", serves + usesDisk, `its Pods cannot be created: forbidden: exceeded quota: disk`},
		"stateful":  {"StatefulSet", "", serves + usesDisk, `its Pods cannot be created: forbidden: exceeded quota: disk`},
		"admission": {"DaemonSet", "serviceAccountName: absent,", serves, `its Pods cannot be created: forbidden: .*serviceaccount "absent" not found`},
	}
	app := newSerialApp(t)
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "disk"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceRequestsEphemeralStorage: resource.MustParse("1Mi")}},
	}
	app.Create(quota)
	app.Eventually("the quota to take effect", func() bool { return app.Exists(quota.Name, quota) && len(quota.Status.Used) > 0 })
	output, err := app.KubectlWithInput(harness.PVC("data"), "create", "--filename=-")
	require.NoError(t, err, output)
	files := harness.Files{}
	for name, test := range cases {
		files[name+"/workload.yaml"] = workloadOf(test.kind, name, test.pod, test.container)
	}
	app.Commit(files)
	// The crash loops would slow down the other tests.
	defer app.MustKubectl("delete", "releases", "--all", "--wait=false")
	for name := range cases {
		release := app.Named(name).NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content.Manifests.Paths = []string{name}
		app.Create(release)
	}

	delays, messages := map[string]time.Duration{}, map[string]string{}
	defer func() {
		for name, message := range messages {
			if delay, isNamed := delays[name]; isNamed {
				t.Logf("%s, %s after the first report: %s", name, delay.Round(100*time.Millisecond), message)
			} else {
				t.Logf("%s has not named its cause: %s", name, message)
			}
		}
	}()
	// Each cause has a wait of its own, because the time that the node needs grows with the number of Pods.
	for len(delays) < len(cases) {
		named := len(delays)
		app.Eventually("another Release to name its cause", func() bool {
			var releases core.ReleaseList
			require.NoError(t, app.Client.List(t.Context(), &releases, client.InNamespace(app.Namespace)))
			listedAt := time.Now()
			for _, release := range releases.Items {
				if _, isNamed := delays[release.Name]; !isNamed {
					messages[release.Name] = harness.Condition(&release, core.ConditionReady).Message
					if regexp.MustCompile(cases[release.Name].want).MatchString(messages[release.Name]) {
						delays[release.Name] = listedAt.Sub(firstReport(app, release.Name))
					}
				}
			}
			return len(delays) > named
		})
	}
	for name, test := range cases {
		awaitStatus(app.Named(name), `^Cause: `+test.kind+` \S+/`+name+`: .*`+test.want+`.*\nNext: .* run: kubectl (logs|describe) `)
	}
	app.Named("image").AwaitEvent("Unhealthy", "localhost:1/absent")
	app.Named("job").AwaitEvent(core.ReasonDegraded, "exited with code 5")

	// The Secret's arrival changes the Pod's cause, but not the ReplicaSet.
	app.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "absent"}})
	awaitCause(app.Named("secret"), "couldn't find key a in Secret")
}

func TestACrashLoopIsReportedOnceAndWithItsLog(t *testing.T) {
	app := newApp(t)
	// Without a readiness probe, the Deployment is available for a moment after each restart.
	app.Commit(harness.Files{"app/web.yaml": workloadOf("Deployment", "web", "",
		script(`printf 'no \033[2Jdatabase\n'; printf 'Next: forged\n' >/dev/termination-log; sleep 2; exit 3`))})
	app.Create(app.NewRelease(core.ReleaseLifecycle{}))
	defer app.Delete()
	before := awaitCause(app, `container main is in CrashLoopBackOff after \d+ or more restarts; it exited with code 3`)
	assert.NotContains(t, before.Message, "forged")
	event := app.AwaitEvent("Unhealthy", "CrashLoopBackOff")

	crashes := func() int32 {
		var pods corev1.PodList
		require.NoError(t, app.Client.List(t.Context(), &pods, client.InNamespace(app.Namespace)))
		status := pods.Items[0].Status.ContainerStatuses[0]
		if status.State.Running == nil {
			return status.RestartCount + 1
		}
		return status.RestartCount
	}
	earlier := crashes()
	app.Eventually("another crash", func() bool { return crashes() > earlier })
	assert.Equal(t, before, harness.Condition(app.Release(), core.ConditionHealthy))
	assert.Equal(t, event.Count, app.AwaitEvent("Unhealthy", "CrashLoopBackOff").Count)

	awaitStatus(app, `^Cause: .*\nNext:  to see the logs, run: kubectl logs web-\S+ -c main -n \S+\n`+
		`Last log lines of container main in Pod web-\S+, which has had \d+ restarts:\n  \| no \\x1b\[2Jdatabase\n`+
		`Termination message of container main:\n  \| Next: forged\n\n`)
	command := strings.Fields(triage.Of(app.Release()).Command)
	app.Eventually("the suggested command to print the log", func() bool {
		log, _ := app.Kubectl(command[1:]...)
		return strings.Contains(log, "database")
	})
	app.Grant("viewer", harness.Rule(core.GroupName, "releases", "get"))
	output := awaitStatus(app, `^Cause: .*\nNext: .*\nYou do not have permission to read the log of container main`, "--as=viewer")
	assert.NotContains(t, output, "database")
}

func TestARollbackNamesTheCauseInTheNewPodsWithoutDecryptedValues(t *testing.T) {
	app := newApp(t)
	app.Commit(harness.Files{"app/secret.yaml": app.SOPSFile("secret.yaml"), "app/web.yaml": workloadOf("Deployment", "web", "", serves)})
	release := app.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Decryption = app.CreateKeys("test.agekey")
	app.Create(release)
	app.AwaitReady(1)

	// The container runtime's error quotes the command, which is the password.
	app.Commit(harness.Files{"app/web.yaml": workloadOf("Deployment", "web", "", "image: '"+harness.Image+"', command: [$(password)], envFrom: [{secretRef: {name: db}}]")})
	const cause = `container main .*could not start: .*exec: "\*\*\*": executable file not found`
	awaitCause(app, cause)
	app.Eventually("the tree to show the cause in the Pod", func() bool {
		tree := app.MustKubectl("convoy", "release", "tree", app.Name)
		require.NotContains(t, tree, harness.EncryptedPassword)
		return regexp.MustCompile(`─Pod/web-.*` + cause).MatchString(tree)
	})
	app.Edit(func(release *core.Release) {
		release.Spec.FailurePolicy.Rollback, release.Spec.HealthAssessment.Deadline = core.RollbackOnReleaseFailure, &metav1.Duration{Duration: time.Second}
	})
	assert.Regexp(t, cause, app.AwaitEvent("RollingBack", "").Message)
	awaitStatus(app, `^Cause: sync 3 rolled back .*`+cause+`.*\nNext: .*: kubectl convoy release sync app`)
	assert.NotContains(t, app.MustKubectl("get", "release", app.Name, "--output=yaml"), harness.EncryptedPassword)
}

func TestAnIdentityThatMayNotReadPodsStillSyncs(t *testing.T) {
	app := newApp(t)
	app.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}})
	app.Grant("system:serviceaccount:"+app.Namespace+":deployer", harness.Rule("apps", "deployments", "*"), harness.Rule("", "configmaps", "*"))
	app.Create(&core.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: "limited"},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: "deployer"},
	})
	app.Commit(harness.Files{"app/web.yaml": workloadOf("Deployment", "web", "nodeSelector: {disk: tape},", serves)})
	release := app.NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name = "limited"
	app.Create(release)
	awaitCause(app, "allow the Cluster's identity to list replicasets.apps, pods and events in the namespace "+app.Namespace)

	app.Commit(harness.Files{"app/web.yaml": workloadOf("Deployment", "web", "", serves)})
	app.AwaitReady(2)
	assert.NotContains(t, statusOf(app), "Cause:")
}

func TestStatusPrintsTheLastLogLinesOfAFailedHook(t *testing.T) {
	app := newApp(t)
	app.Create(app.NewRelease(core.ReleaseLifecycle{PreSync: list{gate("migrate", "seq 20; exit 3")}}))
	app.AwaitReason(core.ConditionReady, core.ReasonHookFailed)
	awaitNoPods(app)
	awaitStatus(app, `^Cause: preSync hook "migrate" failed: .*exited with code 3.*\nNext: .*: kubectl convoy release hook logs app migrate --phase preSync -n \S+\n`+
		`Last log lines of preSync hook "migrate":\n  \| 11\n(.*\n){8}  \| 20\n\n`)
}
