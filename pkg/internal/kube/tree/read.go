package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/workqueue"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/diagnosis"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/permission"
)

const (
	// parallelReads is small, so that a tree leaves the cluster's capacity to the syncs.
	parallelReads = 4
	// maxExplainedPods limits the requests for Events. The Pods of a workload usually fail for the same reason.
	maxExplainedPods = 20
	maxWarnings      = 10
)

// operatorKinds are the kinds that are searched for objects whose owner is a custom resource.
var operatorKinds = []manifest.Ref{
	{APIVersion: "apps/v1", Kind: "Deployment"}, {APIVersion: "apps/v1", Kind: "StatefulSet"}, {APIVersion: "apps/v1", Kind: "DaemonSet"},
	{APIVersion: "apps/v1", Kind: "ReplicaSet"}, {APIVersion: "batch/v1", Kind: "CronJob"}, {APIVersion: "batch/v1", Kind: "Job"},
	{APIVersion: "v1", Kind: "Pod"},
}

// Reader reads one tree. It sends only reads, and opens no watch. An error does not end the work: the Reader sets ChildrenUnknown
// on the nodes that the error affects, and Warnings reports the error.
type Reader struct {
	Target *target.Target
	// Release is the UID of the Release. A live object that belongs to another Release counts as missing.
	Release types.UID

	mutex    sync.Mutex
	missing  permission.Missing
	failures []string
}

// Read adds the objects below the roots. It returns the roots without the orphans that no longer exist.
func (r *Reader) Read(ctx context.Context, roots []*Node) []*Node {
	r.readRoots(ctx, roots)
	roots = slices.DeleteFunc(roots, func(root *Node) bool { return root.Orphaned && root.Health == "" })
	r.readOperands(ctx, roots)

	var workloads []*Node
	for node := range All(roots) {
		if node.workload != nil {
			workloads = append(workloads, node)
		}
	}
	// If the time runs out, the workloads that someone is looking for have been read.
	slices.SortStableFunc(workloads, func(a, b *Node) int { return cmp.Compare(rank(a), rank(b)) })
	clients := workload.ClientsOf(r.Target)
	// The context is not passed, because each node has to be marked even after the context has ended.
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelReads, len(workloads), func(i int) {
		children, err := clients.Below(ctx, workloads[i].workload)
		workloads[i].addChildren(children, r.failed(ctx, err), time.Now())
	})
	return roots
}

// ReadSelected is like Read, but returns only the nodes that match a selector. If one of the roots matches, it reads nothing else.
func (r *Reader) ReadSelected(ctx context.Context, roots []*Node, selector core.ResourceSelector) []*Node {
	if selected := Select(roots, selector); len(selected) > 0 {
		return r.Read(ctx, selected)
	}
	return Select(r.Read(ctx, roots), selector)
}

func rank(node *Node) int {
	if node.Health == core.ObjectHealthy {
		return 1
	}
	return 0
}

// readRoots reads the roots that can have children, and the orphans, with one list for each kind and namespace.
func (r *Reader) readRoots(ctx context.Context, roots []*Node) {
	var lists []manifest.Ref
	byList := map[manifest.Ref]map[string]*Node{}
	for _, root := range roots {
		if !root.MayHavePods() && !root.Orphaned {
			continue
		}
		list := manifest.Ref{APIVersion: root.APIVersion, Kind: root.Kind, Namespace: root.Namespace}
		if byList[list] == nil {
			lists, byList[list] = append(lists, list), map[string]*Node{}
		}
		byList[list][root.Name] = root
	}
	for _, list := range lists {
		incomplete := r.list(ctx, list, labels.Set{core.LabelOwnerUID: string(r.Release)}.String(), func(obj *unstructured.Unstructured) {
			if root := byList[list][obj.GetName()]; root != nil {
				root.observe(obj, time.Now())
			}
		})
		for _, root := range byList[list] {
			if incomplete && root.UID == "" {
				root.Health, root.ChildrenUnknown = cmp.Or(root.Health, core.ObjectUnknown), root.MayHavePods()
			}
		}
	}
}

// readOperands finds the workloads that operators have created for the Release's custom resources. No label is known to connect
// them to their owner, so this has to list the whole namespace.
func (r *Reader) readOperands(ctx context.Context, roots []*Node) {
	owners, namespaces, rootUIDs := map[types.UID]*Node{}, sets.New[string](), sets.New[types.UID]()
	for _, root := range roots {
		rootUIDs.Insert(root.UID)
		if root.UID != "" && root.MayHavePods() && !diagnosis.IsWorkload(root.Ref()) {
			owners[root.UID] = root
			namespaces.Insert(root.Namespace)
		}
	}
	incomplete := sets.New[string]()
	for _, namespace := range sets.List(namespaces) {
		for _, list := range operatorKinds {
			list.Namespace = namespace
			if r.list(ctx, list, "", func(obj *unstructured.Unstructured) {
				references := obj.GetOwnerReferences()
				i := slices.IndexFunc(references, func(reference metav1.OwnerReference) bool { return owners[reference.UID] != nil })
				if i >= 0 && !rootUIDs.Has(obj.GetUID()) {
					owner, child := owners[references[i].UID], newNode(manifest.RefOf(obj))
					child.observe(obj, time.Now())
					owner.Children = append(owner.Children, child)
				}
			}) {
				incomplete.Insert(namespace)
			}
		}
	}
	for _, owner := range owners {
		owner.ChildrenUnknown = incomplete.Has(owner.Namespace)
	}
}

// list visits the objects of a kind in a namespace, one page at a time. It reports whether some of them could not be read.
func (r *Reader) list(ctx context.Context, kind manifest.Ref, selector string, visit func(*unstructured.Unstructured)) (incomplete bool) {
	if ctx.Err() != nil {
		// Discovery takes no context.
		return r.failed(ctx, ctx.Err())
	}
	client, err := r.Target.Client(kind)
	if err == nil {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		})
		pages.PageBufferSize = 0
		err = pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(obj runtime.Object) error {
			visit(obj.(*unstructured.Unstructured))
			return nil
		})
	}
	return !target.IsAbsent(err) && r.failed(ctx, err)
}

// Explain replaces the messages of unhealthy Pods with the causes that only Events and PVCs show, such as a failing probe.
func (r *Reader) Explain(ctx context.Context, nodes []*Node) {
	clients, explained := workload.ClientsOf(r.Target), 0
	for node := range All(nodes) {
		if node.Pod == nil || node.Health == core.ObjectHealthy {
			continue
		}
		// After an error, the Pod keeps the message that its own status gives.
		evidence, _ := clients.Evidence(ctx, node.Pod, time.Now())
		if cause := diagnosis.OfPod(node.Pod, evidence, time.Now()); cause.Found() {
			node.Message = cause.Message()
		}
		if explained++; explained == maxExplainedPods {
			return
		}
	}
}

// failed records an error, and reports whether there was one.
func (r *Reader) failed(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	message := err.Error()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		message = "the time for reading the cluster ran out; to read less, select one object"
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.missing.Add(message) && !slices.Contains(r.failures, message) {
		r.failures = append(r.failures, message)
	}
	return true
}

// Warnings returns the errors so far. All missing permissions are in the first warning.
func (r *Reader) Warnings() []string {
	warnings := slices.Clone(r.failures)
	if description := r.missing.Describe(); description != "" {
		warnings = slices.Insert(warnings, 0, description)
	}
	if extra := len(warnings) - maxWarnings; extra > 0 {
		return append(warnings[:maxWarnings], fmt.Sprintf("there are %d more errors", extra))
	}
	return warnings
}
