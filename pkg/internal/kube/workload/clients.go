// Package workload reads the ReplicaSets, Jobs, Pods, Events and logs below a workload. Package diagnosis interprets them.
package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	batchv1client "k8s.io/client-go/kubernetes/typed/batch/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// Clients read from one cluster with one identity.
type Clients struct {
	Core  corev1client.CoreV1Interface
	Apps  appsv1client.ReplicaSetsGetter
	Batch batchv1client.JobsGetter
}

// ClientsOf returns the clients that have the identity of a Cluster.
func ClientsOf(cluster *target.Target) Clients {
	return Clients{Core: cluster.Core, Apps: cluster.Apps, Batch: cluster.Batch}
}

// NewClients returns the clients for a kubeconfig.
func NewClients(config *rest.Config) (Clients, error) {
	core, coreErr := corev1client.NewForConfig(config)
	apps, appsErr := appsv1client.NewForConfig(config)
	batch, batchErr := batchv1client.NewForConfig(config)
	return Clients{Core: core, Apps: apps, Batch: batch}, errors.Join(coreErr, appsErr, batchErr)
}

// Children are the objects that Kubernetes has created for a workload. Each list begins with the oldest object.
type Children struct {
	ReplicaSets []appsv1.ReplicaSet
	Jobs        []batchv1.Job
	Pods        []corev1.Pod
}

// Below returns the objects below a workload. For a Pod, it returns the Pod itself. With an error, it returns what it has read so far.
func (c Clients) Below(ctx context.Context, w *diagnosis.Workload) (children Children, err error) {
	switch {
	case w.Is(diagnosis.Deployment):
		if children.ReplicaSets, err = c.replicaSets(ctx, w); err != nil {
			return children, err
		}
		children.Pods, err = c.pods(ctx, w.Namespace, w.Selector, uidsOf(children.ReplicaSets)...)
	case w.Is(diagnosis.CronJob):
		// A CronJob has no selector, and its Jobs need not have any label.
		jobs, listErr := c.Batch.Jobs(w.Namespace).List(ctx, metav1.ListOptions{})
		if listErr != nil {
			return children, listErr
		}
		if children.Jobs = controlledBy(jobs.Items, w.UID); len(children.Jobs) > 0 {
			children.Pods, err = c.pods(ctx, w.Namespace, batchv1.ControllerUidLabel, uidsOf(children.Jobs)...)
		}
	case w.Is(manifest.Pod):
		pods, listErr := c.Core.Pods(w.Namespace).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, w.Name).String()})
		if listErr != nil {
			return children, listErr
		}
		children.Pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.UID != w.UID })
	default:
		children.Pods, err = c.pods(ctx, w.Namespace, w.Selector, w.UID)
	}
	return children, err
}

func (c Clients) replicaSets(ctx context.Context, w *diagnosis.Workload) ([]appsv1.ReplicaSet, error) {
	list, err := c.Apps.ReplicaSets(w.Namespace).List(ctx, metav1.ListOptions{LabelSelector: w.Selector})
	if err != nil {
		return nil, err
	}
	return controlledBy(list.Items, w.UID), nil
}

func (c Clients) pods(ctx context.Context, namespace, selector string, owners ...types.UID) ([]corev1.Pod, error) {
	list, err := c.Core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return controlledBy(list.Items, owners...), nil
}

// object is a pointer to an API type.
type object[T any] interface {
	*T
	metav1.Object
}

// controlledBy returns the items that one of the owners controls, oldest first.
func controlledBy[T any, P object[T]](items []T, owners ...types.UID) []T {
	items = slices.DeleteFunc(items, func(item T) bool {
		return !slices.ContainsFunc(owners, func(owner types.UID) bool { return diagnosis.IsControlledBy(P(&item), owner) })
	})
	slices.SortFunc(items, func(a, b T) int {
		return cmp.Or(P(&a).GetCreationTimestamp().Compare(P(&b).GetCreationTimestamp().Time), strings.Compare(P(&a).GetName(), P(&b).GetName()))
	})
	return items
}

func uidsOf[T any, P object[T]](items []T) []types.UID {
	uids := make([]types.UID, len(items))
	for i := range items {
		uids[i] = P(&items[i]).GetUID()
	}
	return uids
}

// Warnings returns the Warning Events of an object.
func (c Clients) Warnings(ctx context.Context, namespace string, uid types.UID) ([]corev1.Event, error) {
	selector := fields.Set{"involvedObject.uid": string(uid), "type": corev1.EventTypeWarning}
	events, err := c.Core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	return events.Items, nil
}

// maxCheckedPVCs limits the requests for one Pod.
const maxCheckedPVCs = 5

// Evidence reads the Events and the PVCs that can add something to a Pod's status. For most Pods it makes no request.
// With an error, it returns what it has read so far.
func (c Clients) Evidence(ctx context.Context, pod *corev1.Pod, now time.Time) (evidence diagnosis.Evidence, err error) {
	if diagnosis.NeedsEvents(pod, now) {
		evidence.Events, err = c.Warnings(ctx, pod.Namespace, pod.UID)
		return evidence, err
	}
	names := diagnosis.PVCsToCheck(pod)
	for _, name := range names[:min(len(names), maxCheckedPVCs)] {
		switch pvc, err := c.Core.PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			// The scheduler's own message names a missing PVC.
			return evidence, nil
		case err != nil:
			return evidence, err
		case pvc.Status.Phase != corev1.ClaimBound:
			evidence.UnboundPVC = name
			evidence.PVCEvents, err = c.Warnings(ctx, pod.Namespace, pvc.UID)
			return evidence, err
		}
	}
	return evidence, nil
}
