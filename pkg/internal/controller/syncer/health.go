package syncer

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
)

// healthCheck is the state of one assessment of all objects of a Release.
type healthCheck struct {
	budget health.Budget
	// usesStorage is true if the health of a PVC depends on the watches of health.Storage.
	usesStorage bool
	// tracked are the workloads whose Pods have to be diagnosed.
	tracked sets.Set[types.UID]
}

// healthOf returns the health of a live object, and what the planner needs in order to know when to assess it again.
func (r *reconciler) healthOf(ctx context.Context, check *healthCheck, resource schema.GroupVersionResource, namespace string,
	live *apply.Live,
) (syncplan.Health, syncplan.HealthTimers) {
	var timers syncplan.HealthTimers
	object := live.ForHealth()
	verdict, byRule := r.assessor.Assess(resource, object, &check.budget)
	switch {
	case !byRule && object.UnusedPVCClass != "":
		check.usesStorage = true
		pvc := health.UnusedPVC{Namespace: namespace, Class: object.UnusedPVCClass, UID: live.UID}
		verdict, timers.RetryHealth = r.storage.Assess(ctx, r.destination.Target, r.key, pvc)
	case verdict.Problem == "" && time.Now().Before(object.StatusDue) && r.assessor.AwaitsStatus(resource, object):
		timers.StatusDue = object.StatusDue
	}
	verdict, timers.SettlesAt = r.withCause(ctx, check, live, verdict, byRule)
	return syncplan.Health{Problem: verdict.Problem, Message: r.secrets().Redact(verdict.Message)}, timers
}
