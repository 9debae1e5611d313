package diagnosis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {uid: web, generation: 2, annotations: {deployment.kubernetes.io/revision: "2"}},
		spec: {selector: {matchLabels: {app: web}}}, status: {observedGeneration: 2}}`
	statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {generation: 2}, status: {observedGeneration: 2, updateRevision: "2"}}`
	daemonSet   = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {annotations: {deprecated.daemonset.template.generation: "2"}}}`
	job         = `{apiVersion: batch/v1, kind: Job, status: {active: 1}}`
	failedJob   = `{apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Failed, status: "True"}]}}`
)

func workload(t *testing.T, text string) *Workload {
	t.Helper()
	w := WorkloadOf(new(parse[unstructured.Unstructured](t, text)))
	require.NotNil(t, w)
	return w
}

func pod(name string, template, age int, status string) string {
	return fmt.Sprintf(`{metadata: {name: %s, creationTimestamp: %s, labels: {controller-revision-hash: "%d", pod-template-generation: "%[3]d"}}, status: {%s}}`,
		name, ago(age), template, status)
}

func TestDiagnose(t *testing.T) {
	const quota = "its Pods cannot be created: forbidden: exceeded quota"
	loopOf := func(name string, restarts, code int) string {
		return fmt.Sprintf("Pod %s: container main is in CrashLoopBackOff after %d or more restarts; it exited with code %d", name, restarts, code)
	}
	failed := func(code int) string {
		return "phase: Failed, containerStatuses: [{name: main, state: " + exit(code, "Error") + "}]"
	}
	ready := `phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: ` + ago(70) + `}]`
	type pods = []string
	for name, test := range map[string]struct {
		workload         string
		earlier, pods    pods
		events, replicas string
		want             string
	}{
		"a Pod that is starting is no cause":    {workload: deployment, pods: pods{pod("a", 2, 5, "phase: Pending")}},
		"a fault counts more than a slow start": {workload: deployment, pods: pods{pod("a", 2, 9, "phase: Pending"), pod("b", 2, 5, crashLoop(1, 3))}, want: loopOf("b", 1, 3)},
		"further restarts change nothing": {
			workload: deployment, earlier: pods{pod("b", 2, 5, crashLoop(1, 3))},
			pods: pods{pod("a", 2, 9, crashLoop(9, 3)), pod("b", 2, 5, crashLoop(9, 4))}, want: loopOf("b", 1, 3),
		},
		"ten times as many restarts are reported": {
			workload: deployment, earlier: pods{pod("a", 2, 5, crashLoop(1, 3))}, pods: pods{pod("a", 2, 5, crashLoop(10, 4))}, want: loopOf("a", 10, 4),
		},
		"a pull error does not alternate with its backoff": {
			workload: deployment, earlier: pods{pod("a", 2, 5, mainIs("state: "+waiting("ErrImagePull", "not found")))},
			pods: pods{pod("a", 2, 5, mainIs("state: "+waiting("ImagePullBackOff", "Back-off")))}, want: "Pod a: container main cannot start: ErrImagePull: not found",
		},
		"a cause that has gone is dropped": {workload: deployment, earlier: pods{pod("a", 2, 5, crashLoop(1, 3))}, pods: pods{pod("b", 2, 1, "phase: Pending")}},
		"an evicted Pod that has been replaced is no cause": {
			workload: deployment, pods: pods{pod("a", 2, 900, "phase: Failed, reason: Evicted"), pod("b", 2, 800, ready)},
		},
		"a ReplicaSet reports a quota": {
			workload: deployment, want: quota,
			replicas: `{type: ReplicaFailure, status: "True", reason: FailedCreate, message: 'pods "web-x" is forbidden: exceeded quota'}`,
		},
		"a StatefulSet reports a quota in an Event": {
			workload: statefulSet, pods: pods{pod("a", 2, 90, ready)}, want: quota,
			events: event(1, "FailedCreate", `create Pod web-1 in StatefulSet web failed error: pods "web-1" is forbidden: exceeded quota`),
		},
		"an Event from before the latest Pod is no cause": {workload: daemonSet, pods: pods{pod("a", 2, 90, ready)}, events: event(95, "FailedCreate", "quota")},
		"the new template of a DaemonSet counts, and not the old one": {
			workload: daemonSet, pods: pods{pod("a", 1, 90, crashLoop(1, 3)), pod("b", 2, 5, "phase: Pending")},
		},
		"an old Pod that blocks a StatefulSet is reported": {
			workload: statefulSet, pods: pods{pod("a", 1, 90, crashLoop(1, 3))}, want: loopOf("a", 1, 3) + " (the Pod has an earlier template, and may have to be deleted)",
		},
		"no Pod is blamed before the controller has seen the new template": {
			workload: strings.Replace(statefulSet, "observedGeneration: 2", "observedGeneration: 1", 1), pods: pods{pod("a", 2, 90, crashLoop(1, 3))},
		},
		"a Job keeps its first failure while it retries": {
			workload: job, pods: pods{pod("a", 0, 30, failed(1)), pod("b", 0, 20, failed(2)), pod("c", 0, 1, "phase: Pending")}, want: "Pod a: container main exited with code 1",
		},
		"a retry that has run for a while ends that": {workload: job, pods: pods{pod("a", 0, 90, failed(1)), pod("b", 0, 80, ready)}},
		"a failed Job reports its last Pod": {
			workload: failedJob, pods: pods{pod("a", 0, 30, failed(1)), pod("b", 0, 20, failed(2))}, want: "Pod b: container main exited with code 2",
		},
		"a failed Job keeps the cause of its deleted Pod": {workload: failedJob, earlier: pods{pod("a", 0, 5, crashLoop(1, 3))}, want: loopOf("a", 1, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			w := workload(t, test.workload)
			diagnose := func(listed pods, previous Cause) Cause {
				found := Findings{
					Pods: parse[[]corev1.Pod](t, "["+strings.Join(listed, ",")+"]"), Events: parse[[]corev1.Event](t, "["+test.events+"]"),
					ReplicaSet: parse[*appsv1.ReplicaSet](t, "status: {conditions: ["+test.replicas+"]}"),
				}
				found.Suspect = w.Suspect(found.Pods, previous, now)
				return w.Diagnose(found, previous, now)
			}
			assert.Equal(t, test.want, diagnose(test.pods, diagnose(test.earlier, Cause{})).String())
		})
	}
}

func TestTheCurrentReplicaSetHasTheRevisionOfTheDeployment(t *testing.T) {
	const set = `{metadata: {name: %s, annotations: {deployment.kubernetes.io/revision: "%d"}, ownerReferences: [{uid: %s, controller: true}]}},`
	sets := parse[[]appsv1.ReplicaSet](t, fmt.Sprintf("["+set+set+set+"]", "old", 1, "web", "foreign", 2, "other", "new", 2, "web"))
	w := workload(t, deployment)
	assert.Equal(t, "app=web", w.Selector)
	assert.Equal(t, "new", w.CurrentReplicaSet(sets).Name)
	assert.Nil(t, workload(t, strings.Replace(deployment, "generation: 2", "generation: 3", 1)).CurrentReplicaSet(sets))
}
