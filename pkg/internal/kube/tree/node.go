// Package tree finds the objects that Kubernetes' controllers and operators have created for a Release's objects, down to the Pods.
// The controller manager uses it with the Cluster's identity, and the kubectl plugin with the user's.
package tree

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var (
	replicaSetKind = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "ReplicaSet"}
	jobKind        = batchv1.SchemeGroupVersion.WithKind("Job")
)

// Node is an object and the objects below it.
type Node struct {
	core.TreeNode
	Children []*Node
	// Pod is set if the object is a Pod that exists.
	Pod *corev1.Pod
	// Finished is true for a Job or a Pod that will start no more containers.
	Finished bool

	// workload is set if the object exists, and is a workload whose children have not been read yet.
	workload *diagnosis.Workload
}

// Roots returns a node for each of a Release's objects.
func Roots(objects []core.ObjectState) []*Node {
	nodes := make([]*Node, len(objects))
	for i, object := range objects {
		nodes[i] = &Node{TreeNode: core.TreeNode{ObjectState: object}}
	}
	return nodes
}

// Ref returns a reference to the object.
func (n *Node) Ref() manifest.Ref {
	return manifest.Ref(n.ObjectReference)
}

// MayHavePods reports whether the object is a Pod, or a controller may create Pods for it.
func (n *Node) MayHavePods() bool {
	return diagnosis.IsWorkload(n.Ref()) || n.Ref().IsCustom() && n.Namespace != ""
}

// All yields each node, followed by the nodes below it.
func All(nodes []*Node) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, node := range nodes {
			if !yield(node) {
				return
			}
			for below := range All(node.Children) {
				if !yield(below) {
					return
				}
			}
		}
	}
}

// shortNames are kubectl's short names for the kinds of workload.
var shortNames = map[string]string{"deploy": "Deployment", "sts": "StatefulSet", "ds": "DaemonSet", "rs": "ReplicaSet", "cj": "CronJob", "po": "Pod"}

// Select returns the nodes, at any depth, that match a selector. The kind may be written in the ways that kubectl accepts for workloads.
func Select(nodes []*Node, selector core.ResourceSelector) []*Node {
	var selected []*Node
	for node := range All(nodes) {
		exact := selector
		if strings.EqualFold(selector.Kind, node.Kind) || strings.EqualFold(selector.Kind, node.Kind+"s") || shortNames[selector.Kind] == node.Kind {
			exact.Kind = node.Kind
		}
		if node.Ref().IsSelected([]core.ResourceSelector{exact}) {
			selected = append(selected, node)
		}
	}
	return selected
}

// observe copies the state of a live object to its node. It keeps the health of one of the Release's own objects, because the
// syncer has determined that health with the Release's rules and deadline.
func (n *Node) observe(obj *unstructured.Unstructured, now time.Time) {
	n.UID, n.CreatedAt, n.Summary = obj.GetUID(), new(obj.GetCreationTimestamp()), summarize(obj)
	verdict := health.BuiltIn(obj)
	n.Finished = n.Ref().Is(manifest.Job) && verdict.Problem != core.ObjectProgressing
	if pod := (&corev1.Pod{}); n.Ref().Is(manifest.Pod) && runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, pod) == nil {
		n.observePod(pod, now)
		return
	}
	n.workload = diagnosis.WorkloadOf(obj)
	if n.Health == "" {
		if n.Health, n.Message = verdict.Problem, verdict.Message; n.Health == "" {
			n.Health = core.ObjectHealthy
		}
	}
}

func (n *Node) observePod(pod *corev1.Pod, now time.Time) {
	pod.ManagedFields = nil
	n.Pod, n.UID, n.CreatedAt, n.Summary = pod, pod.UID, new(pod.CreationTimestamp), summarizePod(pod)
	n.Finished = pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	for _, container := range pod.Spec.Containers {
		n.Containers = append(n.Containers, container.Name)
	}
	if n.Health == "" {
		n.Health, n.Message = diagnosis.PodHealth(pod, now)
	}
}

func newNode(ref manifest.Ref) *Node {
	return &Node{TreeNode: core.TreeNode{ObjectState: core.ObjectState{ObjectReference: core.ObjectReference(ref)}}}
}

// addChildren puts ReplicaSets and Jobs below a workload, and each Pod below its controller. It leaves out the ReplicaSets that
// are only the history of a Deployment. incomplete means that some of the children could not be read.
func (n *Node) addChildren(children workload.Children, incomplete bool, now time.Time) {
	n.ChildrenUnknown = incomplete
	addOwner := func(owner metav1.Object, kind schema.GroupVersionKind) {
		// An API type can always be converted.
		content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(owner)
		obj := &unstructured.Unstructured{Object: content}
		obj.SetGroupVersionKind(kind)
		child := newNode(manifest.RefOf(obj))
		child.observe(obj, now)
		child.workload, child.ChildrenUnknown = nil, incomplete
		n.Children = append(n.Children, child)
	}
	for _, set := range children.ReplicaSets {
		hasPods := slices.ContainsFunc(children.Pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, &set) })
		if hasPods || set.Spec.Replicas == nil || *set.Spec.Replicas > 0 || set.Status.Replicas > 0 {
			addOwner(&set, replicaSetKind)
		}
	}
	for _, job := range children.Jobs {
		addOwner(&job, jobKind)
	}
	owners := slices.Clone(n.Children)
	for _, pod := range children.Pods {
		child, parent := newNode(manifest.Ref{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}), n
		child.observePod(&pod, now)
		for _, owner := range owners {
			if metav1.IsControlledBy(&pod, &metav1.ObjectMeta{UID: owner.UID}) {
				parent = owner
			}
		}
		parent.Children = append(parent.Children, child)
	}
}

func summarize(obj *unstructured.Unstructured) string {
	count := func(fields ...string) int64 {
		value, _, _ := unstructured.NestedInt64(obj.Object, fields...)
		return value
	}
	if !diagnosis.IsWorkload(manifest.RefOf(obj)) {
		return ""
	}
	switch obj.GetKind() {
	case "Deployment", "StatefulSet", "ReplicaSet":
		return fmt.Sprintf("%d/%d ready", count("status", "readyReplicas"), count("spec", "replicas"))
	case "DaemonSet":
		return fmt.Sprintf("%d/%d ready", count("status", "numberReady"), count("status", "desiredNumberScheduled"))
	case "Job":
		return fmt.Sprintf("%d/%d succeeded", count("status", "succeeded"), max(count("spec", "completions"), 1))
	default:
		return ""
	}
}

func summarizePod(pod *corev1.Pod) string {
	var ready, restarts int32
	for _, status := range pod.Status.ContainerStatuses {
		if status.Ready {
			ready++
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		restarts += status.RestartCount
	}
	summary := string(pod.Status.Phase)
	switch {
	case pod.DeletionTimestamp != nil:
		summary = "Terminating"
	case pod.Status.Phase == corev1.PodRunning:
		summary = fmt.Sprintf("%d/%d ready", ready, len(pod.Spec.Containers))
	}
	switch restarts {
	case 0:
		return summary
	case 1:
		return summary + ", 1 restart"
	default:
		return fmt.Sprintf("%s, %d restarts", summary, restarts)
	}
}
