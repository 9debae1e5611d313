package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

func TestArgoCDHooksAreAwaitedUntilTheyAreHealthy(t *testing.T) {
	const (
		name     = "workflow/a"
		waiting  = "waiting for Workflow shop/a to become healthy"
		timedOut = "the hook did not finish within its timeout of 1m0s: "
	)
	object := func(apiVersion, kind, annotations string) string {
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a, annotations: {" + annotations + "}}}"
	}
	progressing := func(manifests ...string) step {
		return together(chart(manifests...), func(e *fakeEnvironment) { e.newHealth = core.ObjectProgressing })
	}
	workflow := progressing(object("argoproj.io/v1alpha1", "Workflow", argoHook))
	deployment := object("apps/v1", "Deployment", argoHook)
	withoutStatus := together(chart(object("example.com/v1", "Database", argoHook)), func(e *fakeEnvironment) { e.newLacksStatus = true })
	becomes := func(health core.ObjectHealth) step {
		return func(e *fakeEnvironment) { e.workloadOf(name).Health = health }
	}
	deadline := func(e *fakeEnvironment) {
		e.release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Minute}
	}
	uidIsLost := func(e *fakeEnvironment) { e.runOf(name).ResourceUID = "" }
	created, running := []string{"create " + name}, []string{name + "#1 Running"}
	runScenarios(t, map[string]scenario{
		"the phase waits for the object": {
			given: steps{workflow}, wantChanges: created, wantRuns: running, wantMessage: waiting, wantResult: core.ResultRunning,
		},
		"a healthy object succeeds": {
			given: steps{workflow}, then: steps{becomes("")},
			wantChanges: created, wantRuns: []string{name + "#1 Succeeded"}, wantResult: core.ResultPassed,
		},
		"a degraded object fails": {
			given: steps{workflow}, then: steps{becomes(core.ObjectDegraded)},
			wantChanges: created, wantRuns: []string{name + "#1 Failed"}, wantMessage: "Workflow shop/a is degraded", wantResult: core.ResultBlocked,
		},
		"a deleted object fails": {
			given: steps{workflow}, then: steps{disappears(name)},
			wantChanges: created, wantRuns: []string{name + "#1 Failed"}, wantMessage: deletedMessage("Workflow shop/a"), wantResult: core.ResultBlocked,
		},
		"a failed read is not a result": {
			given: steps{workflow}, then: steps{isRejected(Read)},
			wantChanges: created, wantRuns: running, wantMessage: "cannot read Workflow shop/a: forbidden", wantResult: core.ResultRunning,
		},
		"a new render waits for a custom resource": {
			given: steps{workflow}, then: steps{newRenderArrives},
			wantChanges: created, wantRuns: running, wantMessage: waiting, wantResult: core.ResultRunning,
		},
		"a new render also waits for a custom resource whose UID was not stored": {
			given: steps{workflow}, then: steps{together(uidIsLost, newRenderArrives)},
			wantChanges: created, wantRuns: running, wantMessage: waiting, wantResult: core.ResultRunning,
		},
		"a new render does not wait for a Deployment": {
			given: steps{progressing(deployment)}, then: steps{newRenderArrives},
			wantChanges: []string{"create deployment/a"}, wantPending: []string{"deployment/a"}, wantResult: core.ResultRunning,
		},
		"a timeout deletes a running Workflow": {
			given: steps{workflow, oneMinuteHookTimeout}, then: steps{elapse(time.Hour), elapse(time.Minute)},
			wantChanges: []string{"create " + name, "delete " + name}, wantRuns: []string{name + "#1 TimedOut"},
			wantMessage: timedOut + waiting, wantResult: core.ResultBlocked,
		},
		"a Workflow that succeeded while it could not be read has not timed out": {
			given:       steps{workflow, oneMinuteHookTimeout},
			then:        steps{together(becomes(""), failsTemporarily(Read)), elapse(time.Hour), apiRecovers, elapse(time.Second)},
			wantChanges: created, wantRuns: []string{name + "#1 Succeeded"}, wantResult: core.ResultPassed,
		},
		"the health deadline does not stop a Workflow": {
			given: steps{workflow, deadline}, then: steps{elapse(time.Hour)},
			wantChanges: created, wantRuns: running, wantMessage: waiting, wantResult: core.ResultRunning,
		},
		"the health deadline ends the wait for a Deployment, and keeps it": {
			given: steps{progressing(deployment), deadline}, then: steps{elapse(time.Hour)},
			wantChanges: []string{"create deployment/a"}, wantRuns: []string{"deployment/a#1 TimedOut"},
			wantMessage: timedOut + "waiting for Deployment shop/a to become healthy", wantResult: core.ResultBlocked,
		},
		"a skip ends the wait for a Deployment, and keeps it": {
			given: steps{progressing(deployment)}, then: steps{skip("deployment/a", 1)},
			wantChanges: []string{"create deployment/a"}, wantRuns: []string{"deployment/a#1 Skipped"},
			wantMessage: "at the request of ada", wantResult: core.ResultPassed,
		},
		"a Job of equal weight starts as soon as the object exists": {
			given:       steps{progressing(deployment, chartObject("Job", "b", argoHook))},
			wantChanges: []string{"create deployment/a", "start job/b"}, wantRuns: []string{"deployment/a#1 Running", "job/b#1 Running"},
			wantMessage: "waiting for Deployment shop/a to become healthy", wantResult: core.ResultRunning,
		},
		"a custom resource without a status waits for its controller": {
			given: steps{withoutStatus}, wantChanges: []string{"create database/a"}, wantRuns: []string{"database/a#1 Running"},
			wantMessage: "waiting for Database shop/a to become healthy: its controller has not written a status yet", wantResult: core.ResultRunning,
		},
		"a custom resource that never gets a status succeeds": {
			given: steps{withoutStatus}, then: steps{elapse(protocol.StatusGracePeriod)},
			wantChanges: []string{"create database/a"}, wantRuns: []string{"database/a#1 Succeeded"}, wantResult: core.ResultPassed,
		},
		"a PVC is not awaited": {
			given:       steps{progressing(object("v1", "PersistentVolumeClaim", argoHook))},
			wantChanges: []string{"create persistentvolumeclaim/a"}, wantRuns: []string{"persistentvolumeclaim/a#1 Succeeded"}, wantResult: core.ResultPassed,
		},
		"a Helm hook is not awaited": {
			given:       steps{progressing(object("apps/v1", "Deployment", helmHook))},
			wantChanges: []string{"create deployment/a"}, wantRuns: []string{"deployment/a#1 Succeeded"}, wantResult: core.ResultPassed,
		},
	})
}

func TestACustomResourceIsAdoptedAfterItsControllerHasWrittenToIt(t *testing.T) {
	for _, test := range []struct {
		apiVersion string
		managers   []string
		want       bool
	}{
		{"example.com/v1", []string{FieldManager, "controller"}, true},
		{"example.com/v1", []string{"someone"}, false},
		{"batch/v1", []string{FieldManager, "someone"}, false},
	} {
		obj := parseObject(t, "{apiVersion: "+test.apiVersion+", kind: Job}")
		var entries []metav1.ManagedFieldsEntry
		for _, manager := range test.managers {
			entries = append(entries, metav1.ManagedFieldsEntry{Manager: manager})
		}
		obj.SetManagedFields(entries)
		assert.Equal(t, test.want, writtenByExecutor(obj), "%v", test)
	}
}
