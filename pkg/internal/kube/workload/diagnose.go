package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/util/permission"
)

// podsPerRequest is the number of listed Pods that count as one more request.
const podsPerRequest = 50

// report is the result of one diagnosis.
type report struct {
	cause diagnosis.Cause
	// hint says which permission is missing, if that keeps the cause unknown.
	hint string
	// isBlind is true if the workload's Pods may not be read at all.
	isBlind bool
	// replicaSet is the current ReplicaSet of a Deployment. Remembering it saves a request in the next diagnosis.
	replicaSet types.UID
	// cost is roughly the number of requests that the diagnosis took.
	cost int
}

// diagnose reads what it takes to find the cause in a workload. previous is the last report about the same template.
// A missing permission is not an error.
func (c Clients) diagnose(ctx context.Context, w *diagnosis.Workload, previous report) (report, error) {
	next := report{replicaSet: previous.replicaSet}
	var found diagnosis.Findings
	err := c.readPods(ctx, w, &found, &next)
	if next.isBlind = err != nil; err == nil {
		found.Suspect = w.Suspect(found.Pods, previous.cause, time.Now())
		err = c.readDetails(ctx, w, &found, &next)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return next, err
	}
	if next.cause = w.Diagnose(found, previous.cause, time.Now()); err != nil && !next.cause.Found() {
		var missing permission.Missing
		missing.Add(err.Error())
		next.hint = "the cause is unknown: " + cmp.Or(missing.Describe(), err.Error())
		if next.isBlind {
			next.hint = fmt.Sprintf("to see the cause here, allow the Cluster's identity to list %s in the namespace %s", resourcesToList(w), w.Namespace)
		}
	}
	return next, nil
}

func resourcesToList(w *diagnosis.Workload) string {
	if w.Is(diagnosis.Deployment) {
		return "replicasets.apps, pods and events"
	}
	return "pods and events"
}

func (c Clients) readPods(ctx context.Context, w *diagnosis.Workload, found *diagnosis.Findings, next *report) (err error) {
	defer func() { next.cost += 1 + len(found.Pods)/podsPerRequest }()
	if !w.Is(diagnosis.Deployment) {
		children, err := c.Below(ctx, w)
		found.Pods = children.Pods
		return err
	}
	if next.replicaSet == "" {
		if found.ReplicaSet, err = c.currentReplicaSet(ctx, w, next); found.ReplicaSet == nil {
			return err
		}
		next.replicaSet = found.ReplicaSet.UID
	}
	found.Pods, err = c.pods(ctx, w.Namespace, w.Selector, next.replicaSet)
	return err
}

func (c Clients) currentReplicaSet(ctx context.Context, w *diagnosis.Workload, next *report) (*appsv1.ReplicaSet, error) {
	next.cost++
	sets, err := c.replicaSets(ctx, w)
	return w.CurrentReplicaSet(sets), err
}

// readDetails reads what explains the state of the suspect, or why the workload has too few Pods.
func (c Clients) readDetails(ctx context.Context, w *diagnosis.Workload, found *diagnosis.Findings, next *report) (err error) {
	switch {
	case !w.MayBeMissingPods(found.Suspect):
	case w.ReportsInEvents():
		next.cost++
		found.Events, err = c.Warnings(ctx, w.Namespace, w.UID)
	case found.ReplicaSet == nil && next.replicaSet != "":
		// Someone may have deleted the ReplicaSet. The Deployment then gets a new one without a new generation.
		if found.ReplicaSet, err = c.currentReplicaSet(ctx, w, next); found.ReplicaSet == nil || found.ReplicaSet.UID != next.replicaSet {
			next.replicaSet = ""
		}
	}
	if found.Suspect == nil || err != nil {
		return err
	}
	now := time.Now()
	if next.cost += len(diagnosis.PVCsToCheck(found.Suspect)) * 2; diagnosis.NeedsEvents(found.Suspect, now) {
		next.cost++
	}
	found.Evidence, err = c.Evidence(ctx, found.Suspect, now)
	return err
}
