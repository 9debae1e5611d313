package hook

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestObservingAPod(t *testing.T) {
	const (
		mainSucceeded = "{name: main, state: {terminated: {exitCode: 0}}}"
		proxyRunning  = "{name: proxy, state: {running: {}}}"
	)
	for name, test := range map[string]struct {
		spec, status          string
		wantHeld, wantStarted bool
		wantResult            core.HookState
		wantMessage           string
	}{
		"a gated Pod is held": {spec: "schedulingGates: [{name: " + SchedulingGate + "}]", wantHeld: true},
		"a gated Pod that failed has not started": {
			spec: "schedulingGates: [{name: " + SchedulingGate + "}]", status: "phase: Failed", wantHeld: true, wantResult: core.HookFailed,
		},
		"creating a container is not a problem": {
			status: "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]",
		},
		"a running init container counts as a start": {
			status: "phase: Pending, initContainerStatuses: [{name: init, state: {running: {}}}]", wantStarted: true,
		},
		"an unschedulable Pod reports the scheduler's message": {
			status:      `phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no nodes}]`,
			wantMessage: "the hook's Pod cannot be scheduled: no nodes",
		},
		"an image that cannot be pulled is reported": {
			status:      "phase: Pending, containerStatuses: [{name: main, state: {waiting: {reason: ImagePullBackOff, message: no such image}}}]",
			wantMessage: "container main cannot start: ImagePullBackOff: no such image",
		},
		"an injected sidecar is not reported while the hook runs": {
			status: "phase: Running, containerStatuses: [" + proxyRunning + ", {name: main, state: {running: {}}}]", wantStarted: true,
		},
		"an injected sidecar that outlives the hook is reported": {
			status: "phase: Running, containerStatuses: [" + proxyRunning + ", " + mainSucceeded + "]", wantStarted: true,
			wantMessage: "the hook's containers have exited, but the injected container proxy keeps the Pod running; " +
				"disable sidecar injection for the hook, or use a native sidecar",
		},
		"a Pod that succeeded has no message": {status: "phase: Succeeded", wantStarted: true, wantResult: core.HookSucceeded},
		"a Pod that the kubelet has evicted has failed, although it exited with 0": {
			status:      `phase: Succeeded, conditions: [{type: DisruptionTarget, status: "True", message: The node was low on memory.}]`,
			wantStarted: true, wantResult: core.HookFailed,
			wantMessage: "Kubernetes stopped the Pod, so the hook's work may be incomplete although it exited with code 0: The node was low on memory.",
		},
		"a disruption that was called off does not count": {
			status: `phase: Succeeded, conditions: [{type: DisruptionTarget, status: "False"}]`, wantStarted: true, wantResult: core.HookSucceeded,
		},
		"a failure reports the exit code, but not the termination message": {
			status:      "phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 3, reason: Error, message: secret}}}]",
			wantStarted: true, wantResult: core.HookFailed, wantMessage: "container main exited with code 3",
		},
		"a specific reason is added to the exit code": {
			status:      "phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]",
			wantStarted: true, wantResult: core.HookFailed, wantMessage: "container main exited with code 137 (OOMKilled)",
		},
		"a container that could not start reports the runtime's message": {
			status:      "phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 128, reason: StartError, message: no such file}}}]",
			wantStarted: true, wantResult: core.HookFailed, wantMessage: "container main could not start: no such file",
		},
		"the exit code of a native sidecar is ignored": {
			spec:        "initContainers: [{name: proxy, restartPolicy: Always}]",
			status:      "phase: Failed, reason: Evicted, initContainerStatuses: [{name: proxy, state: {terminated: {exitCode: 137}}}]",
			wantStarted: true, wantResult: core.HookFailed, wantMessage: "Evicted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := Observe(parseObject(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {annotations: {%s: "true", %s: main}}, spec: {%s}, status: {%s}}`,
				AnnotationHeld, AnnotationContainers, test.spec, test.status)))
			assert.Equal(t, test.wantHeld, pod.Held, "held")
			assert.Equal(t, test.wantStarted, pod.Started, "started")
			assert.Equal(t, test.wantResult, pod.Result)
			assert.Equal(t, test.wantMessage, pod.Message)
		})
	}
}

func TestObservingAJob(t *testing.T) {
	const held = AnnotationHeld + `: "true"`
	for name, test := range map[string]struct {
		annotations, spec, status string
		want                      Workload
	}{
		"a Job that the executor suspended is held": {annotations: held, spec: "suspend: true", want: Workload{Held: true, Suspended: true}},
		"a Job that someone resumed is not held":    {annotations: held, spec: "suspend: false"},
		"a Job that someone else suspended is reported": {spec: "suspend: true", want: Workload{
			Suspended: true,
			Message: "Job shop/migrate was suspended by a user or another controller; to resume it, run: " +
				`kubectl patch job migrate -n shop -p '{"spec":{"suspend":false}}'`,
		}},
		"an active Pod does not count as a start": {status: "active: 1"},
		"a ready Pod counts as a start":           {status: "active: 1, ready: 1", want: Workload{Started: true}},
		"finished Pods include those that are not counted yet": {
			status: "failed: 1, uncountedTerminatedPods: {succeeded: [a]}", want: Workload{Started: true, FinishedPods: 2},
		},
		"a Complete Job has succeeded":  {status: `conditions: [{type: Complete, status: "True"}]`, want: Workload{Result: core.HookSucceeded}},
		"a false condition is ignored":  {status: `conditions: [{type: Failed, status: "False"}]`},
		"FailureTarget is not a result": {status: `conditions: [{type: FailureTarget, status: "True"}]`},
		"a Failed Job reports the reason": {
			status: `conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]`,
			want:   Workload{Result: core.HookFailed, Message: "BackoffLimitExceeded"},
		},
		"mounted PVCs are listed": {
			spec: "template: {spec: {volumes: [{emptyDir: {}}, {persistentVolumeClaim: {claimName: data}}]}}", want: Workload{PVCs: []string{"data"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := Observe(parseObject(t, fmt.Sprintf(
				"{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: shop, annotations: {%s}}, spec: {%s}, status: {%s}}",
				test.annotations, test.spec, test.status)))
			test.want.Ref = job.Ref
			assert.Equal(t, test.want, *job)
		})
	}
}

func TestTheDigestIsTrustedOnlyIfTheExecutorIsTheOnlyWriter(t *testing.T) {
	const executor = "{manager: " + FieldManager + "}"
	for name, test := range map[string]struct {
		managedFields string
		wantDigest    string
	}{
		"only the executor wrote the object":    {executor, "abc"},
		"a controller wrote the status":         {executor + ", {manager: kubelet, subresource: status}", "abc"},
		"a user changed the object":             {executor + ", {manager: kubectl-edit}", ""},
		"a user created a copy of the workload": {"{manager: kubectl-create}", ""},
		"the object has no managedFields":       {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			pod := parseObject(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {annotations: {%s: abc}, managedFields: [%s]}}",
				annotationDigest, test.managedFields))
			assert.Equal(t, test.wantDigest, Observe(pod).Digest)
		})
	}
}
