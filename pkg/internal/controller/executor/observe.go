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
	jobKind   = batchv1.SchemeGroupVersion.WithKind("Job")
	podKind   = corev1.SchemeGroupVersion.WithKind("Pod")
	claimKind = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
)

type viewKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// Observe reads the Release's workloads from the watches.
func (p *pass) Observe(release *core.Release) hook.Input {
	ifs, _ := p.ifs.LoadOrStore(p.key, &hook.IfCache{})
	input := hook.Input{
		Now: time.Now(), Release: release, Cluster: p.destination.Cluster, Content: p.content, Unavailable: p.unavailable, Ifs: ifs.(*hook.IfCache),
	}
	if p.destination.Target == nil {
		return input
	}
	// One view may cover several namespaces.
	views := sets.New[*target.View[*hook.Workload]]()
	for namespace := range namespacesOf(release) {
		views.Insert(p.view(jobKind, namespace), p.view(podKind, namespace))
	}
	for view := range views.Delete(nil) {
		input.Workloads = append(input.Workloads, view.Owned(p.key)...)
	}
	input.Workloads = slices.DeleteFunc(input.Workloads, func(workload *hook.Workload) bool { return workload.ReleaseUID != release.UID })
	slices.SortFunc(input.Workloads, func(a, b *hook.Workload) int { return strings.Compare(a.Name, b.Name) })
	input.DeletedClaims = p.deletedClaims(input.Workloads)
	return input
}

// namespacesOf returns where the Release's workloads may be.
func namespacesOf(release *core.Release) sets.Set[string] {
	namespaces := sets.New[string]()
	for run := range protocol.Runs(release) {
		namespaces.Insert(run.ResourceNamespace)
	}
	// Hooks that an earlier sync had, or that were removed, may have left workloads that hold claims.
	hadHooks := protocol.CurrentSync(release).Number > 1 || len(release.Status.RetiredRuns) > 0
	if hadHooks || protocol.HasHooks(release, protocol.Phases...) {
		namespaces.Insert(protocol.TargetNamespace(release))
	}
	for _, phase := range protocol.Phases {
		for _, spec := range protocol.Hooks(&release.Lifecycle, phase) {
			if spec.JobTemplate != nil {
				namespaces.Insert(spec.JobTemplate.Metadata.Namespace)
			} else {
				namespaces.Insert(spec.PodTemplate.Metadata.Namespace)
			}
		}
	}
	for namespace := range namespaces {
		// The run's entry will have a templated one in full.
		if namespace == "" || strings.Contains(namespace, "{{") {
			namespaces.Delete(namespace)
		}
	}
	return namespaces
}

// view returns nil if there can be no watch. The planner then reads the workload itself, and reports what stops that.
func (p *pass) view(kind schema.GroupVersionKind, namespace string) *target.View[*hook.Workload] {
	key := viewKey{kind, namespace}
	view, known := p.views[key]
	if !known {
		var err error
		if view, err = p.workloads.Open(p.ctx, p.destination.Target, p.key, kind, namespace); err != nil {
			log.FromContext(p.ctx).V(1).Info("Cannot watch hooks", "err", err)
		}
		p.views[key] = view
	}
	return view
}

func (p *pass) deletedClaims(workloads []*hook.Workload) sets.Set[types.NamespacedName] {
	deleted := sets.New[types.NamespacedName]()
	for _, workload := range workloads {
		if workload.Result == "" || workload.JobUID != "" || len(workload.Claims) == 0 {
			continue
		}
		view, err := p.claims.Open(p.ctx, p.destination.Target, p.key, claimKind, workload.Namespace)
		if err != nil {
			log.FromContext(p.ctx).V(1).Info("Cannot watch claims", "err", err)
			continue
		}
		for _, name := range workload.Claims {
			if deleting, _ := view.Get(workload.Namespace, name); deleting {
				deleted.Insert(types.NamespacedName{Namespace: workload.Namespace, Name: name})
			}
		}
	}
	return deleted
}
