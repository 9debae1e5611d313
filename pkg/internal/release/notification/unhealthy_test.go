package notification

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func withPod(cause string) write {
	return all(starting, func(release *core.Release) {
		release.Status.Objects.Problems = []core.ObjectProblem{
			{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Health: core.ObjectProgressing, Message: "Pod web-1: " + cause},
		}
	})
}

func TestACauseInAPodIsAnnouncedOnceItHasLasted(t *testing.T) {
	var (
		crashing      = withPod("container main is in CrashLoopBackOff after 1 or more restarts; it exited with code 1")
		noImage       = withPod("container main cannot start: ImagePullBackOff")
		exited        = withPod("container main exited with code 1")
		unschedulable = withPod("it cannot be scheduled: 0/3 nodes are available")
		notReadyYet   = withPod("container main is not ready yet")
		unreachable   = condition(core.ConditionHealthy, metav1.ConditionUnknown, core.ReasonUnreachable)
		fixed         = all(func(release *core.Release) { release.Status.Objects.Problems = nil }, ready)
	)
	type step struct {
		write write
		// lasts is the number of seconds until the next step.
		lasts int
	}
	for name, test := range map[string]struct {
		steps            []step
		events, statuses string
	}{
		"a crash loop":                     {[]step{{crashing, 61}}, "Degraded", "a1:Failure"},
		"a missing image that arrives":     {[]step{{noImage, 900}, {fixed, 900}}, "Degraded Ready Recovered", "a1:Failure a1:Success"},
		"a short crash loop":               {steps: []step{{exited, 5}, {crashing, 50}, {fixed, 900}}},
		"two short crash loops":            {steps: []step{{crashing, 50}, {fixed, 5}, {crashing, 50}}},
		"a new node, and then a crash":     {steps: []step{{unschedulable, 240}, {noImage, 10}, {exited, 10}, {fixed, 900}}},
		"a node that never comes":          {[]step{{unschedulable, 301}}, "Degraded", "a1:Failure"},
		"a slow start":                     {steps: []step{{notReadyYet, 900}}},
		"a cluster that cannot be reached": {steps: []step{{crashing, 5}, {unreachable, 900}}},
		"a cause that changes, and then the deadline": {
			[]step{{noImage, 90}, {exited, 5}, {crashing, 90}, {degraded, 90}}, "Degraded", "a1:Failure",
		},
		"a fix that waits is not blamed": {
			[]step{{crashing, 90}, {begun("b1"), 900}, {applied, 30}, {fixed, 900}},
			"Degraded SyncStarted SyncSucceeded Ready Recovered", "a1:Failure b1:Pending b1:Success",
		},
		"a fix that does not help": {
			[]step{{crashing, 90}, {begun("b1"), 1}, {applied, 90}}, "Degraded SyncStarted SyncSucceeded Degraded", "a1:Failure b1:Pending b1:Failure",
		},
	} {
		t.Run(name, func(t *testing.T) {
			release, now := installed(), start
			for _, step := range test.steps {
				release, now = afterAt(now, release, step.write), now.Add(time.Duration(step.lasts)*time.Second)
				// The syncer writes an unchanged status only at this time.
				if dueAt := DueAt(release); !dueAt.IsZero() && dueAt.Before(now) {
					release = afterAt(dueAt, release, all())
					assert.Zero(t, DueAt(release))
				}
			}
			events, statuses := announced(t, release)
			assert.Equal(t, test.events, events)
			assert.Equal(t, test.statuses, statuses)
		})
	}
}
