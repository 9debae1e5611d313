package executor

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var (
	jobKind = batchv1.SchemeGroupVersion.WithKind("Job")
	podKind = corev1.SchemeGroupVersion.WithKind("Pod")
	pvcKind = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
)

type viewKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// Observe reads the Release's workloads from the watches.
func (r *reconciliation) Observe(release *core.Release) hook.Input {
	ifCache, _ := r.ifCaches.LoadOrStore(r.key, &hook.IfCache{})
	input := hook.Input{
		Now: time.Now(), Release: release, Cluster: r.destination.Cluster, Content: r.content, Unavailable: r.unavailable,
		IfCache: ifCache.(*hook.IfCache),
	}
	if r.destination.Target != nil {
		input.Workloads = r.workloadsIn(release, core.RunAs{}, namespacesOf(release))
		input.TerminatingPVCs = r.terminatingPVCs(input.Workloads)
	}
	for account := range protocol.Accounts(release) {
		// After an error, the planner reads the workloads directly, and reports the error of that read.
		if actor, err := r.as(account); err == nil {
			input.Workloads = append(input.Workloads, actor.workloadsIn(release, account, sets.New(account.Namespace))...)
		}
	}
	input.Workloads = r.redactWorkloads(input.Workloads)
	slices.SortFunc(input.Workloads, func(a, b *hook.Workload) int { return strings.Compare(a.Name, b.Name) })
	return input
}

// workloadsIn returns the workloads of the Release's hooks that run under an account.
func (r *reconciliation) workloadsIn(release *core.Release, account core.RunAs, namespaces sets.Set[string]) (workloads []*hook.Workload) {
	// One view may cover several namespaces.
	views := sets.New[*target.View[*hook.Workload]]()
	for namespace := range namespaces {
		views.Insert(r.view(jobKind, namespace), r.view(podKind, namespace))
	}
	for view := range views.Delete(nil) {
		workloads = append(workloads, view.Owned(r.key)...)
	}
	return foundAs(account, slices.DeleteFunc(workloads, func(workload *hook.Workload) bool {
		return workload.ReleaseUID != release.UID || protocol.RunAsOf(release, workload.Hook) != account ||
			account.Namespace != "" && workload.Namespace != account.Namespace
	}))
}

// namespacesOf returns the namespaces of the target cluster that may contain workloads of the Release's hooks.
func namespacesOf(release *core.Release) sets.Set[string] {
	namespaces := sets.New[string]()
	for run := range protocol.Runs(release) {
		if run.RunAs == nil {
			namespaces.Insert(run.ResourceNamespace)
		}
	}
	// Hooks of an earlier sync, and hooks that were removed, may have left workloads that block the deletion of a PVC.
	hadHooks := protocol.CurrentSync(release).Number > 1 || len(release.Status.RetiredRuns) > 0
	if hadHooks || protocol.HasHooks(release, protocol.Phases...) {
		namespaces.Insert(protocol.TargetNamespace(release))
	}
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&release.Lifecycle, phase) {
			if spec.JobTemplate != nil {
				namespaces.Insert(spec.JobTemplate.Metadata.Namespace)
			} else if spec.PodTemplate != nil {
				namespaces.Insert(spec.PodTemplate.Metadata.Namespace)
			}
		}
	}
	for namespace := range namespaces {
		// Skip a namespace that is a template. Its expanded value is added above, as soon as the run has an entry.
		if namespace == "" || strings.Contains(namespace, "{{") {
			namespaces.Delete(namespace)
		}
	}
	return namespaces
}

// view returns the watch cache for a kind in a namespace, or nil if the watch cannot be started. Without a watch, the planner
// reads the workload directly, and reports any error from that read.
func (r *reconciliation) view(kind schema.GroupVersionKind, namespace string) *target.View[*hook.Workload] {
	key := viewKey{kind, namespace}
	view, known := r.views[key]
	if !known {
		var err error
		if view, err = r.workloads.Open(r.ctx, r.destination.Target, r.key, kind, namespace); err != nil {
			log.FromContext(r.ctx).V(1).Info("Cannot watch hook workloads, polling them instead", "kind", kind.Kind, "targetNamespace", namespace, "err", err)
		}
		r.views[key] = view
	}
	return view
}

func (r *reconciliation) terminatingPVCs(workloads []*hook.Workload) sets.Set[types.NamespacedName] {
	terminating := sets.New[types.NamespacedName]()
	for _, workload := range workloads {
		if workload.Result == "" || workload.JobUID != "" || len(workload.PVCs) == 0 {
			continue
		}
		view, err := r.pvcs.Open(r.ctx, r.destination.Target, r.key, pvcKind, workload.Namespace)
		if err != nil {
			log.FromContext(r.ctx).V(1).Info("Cannot watch the PVCs that finished hooks mount", "targetNamespace", workload.Namespace, "err", err)
			continue
		}
		for _, name := range workload.PVCs {
			if deleting, _ := view.Get(workload.Namespace, name); deleting {
				terminating.Insert(types.NamespacedName{Namespace: workload.Namespace, Name: name})
			}
		}
	}
	return terminating
}
