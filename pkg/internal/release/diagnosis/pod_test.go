package diagnosis

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var now = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// ago returns a timestamp for YAML.
func ago(seconds int) string {
	return `"` + now.Add(-time.Duration(seconds)*time.Second).Format(time.RFC3339) + `"`
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value), text)
	return value
}

// exit describes a run of one second that ended five seconds ago.
func exit(code int, reason string) string {
	return fmt.Sprintf("{terminated: {exitCode: %d, reason: %s, message: from the log, startedAt: %s, finishedAt: %s}}", code, reason, ago(6), ago(5))
}

func running(seconds int) string {
	return "{running: {startedAt: " + ago(seconds) + "}}"
}

func waiting(reason, message string) string {
	return fmt.Sprintf("{waiting: {reason: %s, message: %q}}", reason, message)
}

// mainIs returns the status of a running Pod, given the fields of its container's status.
func mainIs(fields string) string {
	return "phase: Running, containerStatuses: [{name: main, " + fields + "}]"
}

func crashLoop(restarts, code int) string {
	return mainIs(fmt.Sprintf("restartCount: %d, state: %s, lastState: %s", restarts, waiting("CrashLoopBackOff", "back-off 10s"), exit(code, "Error")))
}

func event(seconds int, reason, message string) string {
	return fmt.Sprintf("{reason: %s, message: %q, count: 2, lastTimestamp: %s, involvedObject: {fieldPath: 'spec.containers{main}'}}", reason, message, ago(seconds))
}

func TestOfPod(t *testing.T) {
	const (
		loop      = "container main is in CrashLoopBackOff after 2 or more restarts; it exited with code 3"
		readiness = "readinessProbe: {httpGet: {port: 80}}"
		unbound   = `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: pod has unbound immediate PersistentVolumeClaims}]`
	)
	creating := "phase: Pending, containerStatuses: [{name: main, state: " + waiting("ContainerCreating", "") + "}]"
	for name, test := range map[string]struct {
		container, status, evidence string
		wantKind                    Kind
		want                        string
		wantNeedsEvents             bool
	}{
		"a ready Pod has no cause":               {status: mainIs("ready: true, state: " + running(5))},
		"a crash loop that is waiting":           {status: crashLoop(2, 3), wantKind: Crashing, want: loop},
		"a crash loop that has just exited":      {status: mainIs("restartCount: 2, state: " + exit(3, "Error")), wantKind: Crashing, want: loop},
		"a crash loop that is ready for a while": {status: mainIs("restartCount: 2, ready: true, state: " + running(2) + ", lastState: " + exit(3, "Error")), wantKind: Crashing, want: loop},
		"a container that has outlived its earlier runs has recovered": {
			status: mainIs("restartCount: 2, ready: true, state: " + running(13) + ", lastState: " + exit(3, "Error")),
		},
		"a ready container that has crashed only once has recovered": {
			status: mainIs("restartCount: 1, ready: true, state: " + running(1) + ", lastState: " + exit(3, "Error")),
		},
		"the first exit is not a loop": {status: mainIs("state: " + exit(3, "Error")), wantKind: Exited, want: "container main exited with code 3"},
		"a server that exits with code 0 is in a loop too": {
			status: mainIs("restartCount: 1, state: " + exit(0, "Completed")), wantKind: Crashing,
			want: "container main is in CrashLoopBackOff after 1 or more restarts; it exited with code 0",
		},
		"an init container that is killed for its memory": {
			status:   "phase: Pending, initContainerStatuses: [{name: init, restartCount: 4, state: " + exit(137, "OOMKilled") + "}]",
			wantKind: Crashing, want: "init container init is in CrashLoopBackOff after 4 or more restarts; it exited with code 137 (OOMKilled)",
		},
		"an init container that has succeeded after a restart": {
			status: "phase: Pending, initContainerStatuses: [{name: init, restartCount: 4, state: " + exit(0, "Completed") + ", lastState: " + exit(1, "Error") + "}]",
		},
		"an image that cannot be pulled": {
			status: mainIs("state: " + waiting("ErrImagePull", "not found")), wantKind: NoImage, want: "container main cannot start: ErrImagePull: not found",
		},
		"a missing key": {
			status:   mainIs("state: " + waiting("CreateContainerConfigError", "couldn't find key a in Secret b")),
			wantKind: Blocked, want: "container main cannot start: CreateContainerConfigError: couldn't find key a in Secret b",
		},
		"a missing volume is in the Events": {
			status: creating, evidence: "Events: [" + event(1, "FailedMount", "secret b") + ", " + event(2, "FailedMount", "secret a") + "]",
			wantKind: Blocked, want: "it cannot start: FailedMount: secret a", wantNeedsEvents: true,
		},
		"a volume that has been mounted since is no cause": {
			status: creating + `, conditions: [{type: PodReadyToStartContainers, status: "True"}]`, evidence: "Events: [" + event(1, "FailedMount", "secret") + "]",
		},
		"a Pod that has been scheduled since has no cause": {status: creating, evidence: "Events: [" + event(1, "FailedScheduling", "full") + "]", wantNeedsEvents: true},
		"no node fits": {
			status:   `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: "1 Insufficient cpu. preemption: 0/1"}]`,
			wantKind: Unschedulable, want: "it cannot be scheduled: 1 Insufficient cpu.",
		},
		"an unbound PVC is named": {
			status: unbound, evidence: "UnboundPVC: data, PVCEvents: [" + event(1, "ProvisioningFailed", "no class") + "]",
			wantKind: Unschedulable, want: "it cannot be scheduled because PVC data is not bound: ProvisioningFailed: no class",
		},
		"a PVC that is being provisioned is no cause": {status: "phase: Pending", evidence: "UnboundPVC: data", wantNeedsEvents: true},
		"a probe that fails in the first minute may be an ordinary start": {
			container: readiness, status: mainIs("state: " + running(9)), evidence: "Events: [" + event(1, "Unhealthy", "Readiness probe failed: 503") + "]",
			wantKind: Starting, want: "container main is not ready yet: Readiness probe failed: 503", wantNeedsEvents: true,
		},
		"a probe that failed in an earlier run is no cause": {
			container: readiness, status: mainIs("state: " + running(9)), evidence: "Events: [" + event(10, "Unhealthy", "Readiness probe failed: 503") + "]",
			wantNeedsEvents: true,
		},
		"a probe that keeps failing needs no Event": {
			container: readiness, status: mainIs("state: " + running(61)),
			wantKind: NotReady, want: "container main keeps failing its readiness probe", wantNeedsEvents: true,
		},
		"a liveness probe explains a crash loop, without the output of its command": {
			container: "livenessProbe: {exec: {command: [check]}}", status: crashLoop(2, 3),
			evidence: "Events: [" + event(5, "Unhealthy", "Liveness probe failed: password") + "]",
			wantKind: Crashing, want: loop + ": Liveness probe failed", wantNeedsEvents: true,
		},
		"an eviction explains the exit code": {
			status:   "phase: Failed, reason: Evicted, message: no disk, containerStatuses: [{name: main, state: " + exit(137, "Error") + "}]",
			wantKind: Exited, want: "container main exited with code 137: Evicted: no disk",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := parse[corev1.Pod](t, fmt.Sprintf("{metadata: {name: web-1}, spec: {nodeName: a, restartPolicy: Always, containers: [{name: main, %s}]}, status: {%s}}",
				test.container, test.status))
			cause := OfPod(&pod, parse[Evidence](t, "{"+test.evidence+"}"), now)
			assert.Equal(t, test.wantKind, cause.Kind)
			assert.Equal(t, test.want, cause.Message())
			assert.Equal(t, test.wantNeedsEvents, NeedsEvents(&pod, now), "NeedsEvents")

			parsed := Parse(core.ObjectProblem{APIVersion: "apps/v1", Kind: "Deployment", Message: "Progress deadline exceeded: " + cause.String()})
			if cause.Kind == NoImage {
				cause.Kind = Blocked
			}
			assert.Equal(t, cause.Kind == Crashing, parsed.SettleTime > 0)
			parsed.SettleTime = 0
			assert.Equal(t, Cause{Kind: cause.Kind, Pod: cause.Pod, Container: cause.Container, Restarts: cause.Restarts, Summary: cause.Message()}, parsed)
		})
	}
}

func TestPodHealth(t *testing.T) {
	for status, want := range map[string]string{
		`phase: Running, conditions: [{type: Ready, status: "True"}]`: "Healthy: ",
		"phase: Succeeded":                   "Healthy: ",
		"phase: Pending":                     "Progressing: it is not ready",
		"phase: Failed":                      "Degraded: it has failed",
		mainIs("state: " + exit(3, "Error")): "Progressing: container main exited with code 3",
	} {
		health, message := PodHealth(new(parse[corev1.Pod](t, "{spec: {restartPolicy: Always}, status: {"+status+"}}")), now)
		assert.Equal(t, want, string(health)+": "+message)
	}
}

func TestParseAcceptsOnlyWorkloadsAndValidNames(t *testing.T) {
	assert.Zero(t, Parse(core.ObjectProblem{APIVersion: "example.com/v1", Kind: "Database", Message: "Pod db-0: container main exited with code 1"}))
	assert.Zero(t, Parse(core.ObjectProblem{APIVersion: "apps/v1", Kind: "Deployment", Message: "Pod $(id): container main exited with code 1"}))
}

func TestOneLine(t *testing.T) {
	assert.Equal(t, "a [31m b ü", OneLine(" a\x1b[31m\r\n\tb\u202eü\n"))
}
