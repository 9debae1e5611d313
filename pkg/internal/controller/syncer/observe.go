package syncer

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/health"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/hook"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

type viewKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// view is a watch, or why there is none. With neither, the objects cannot be there.
type view struct {
	*target.View[*apply.Live]
	err error
}

// observe reads the inventory from the watches.
func (p *pass) observe(ctx context.Context) {
	p.now, p.live, p.ruleBudget = time.Now(), map[manifest.Ref]sighting{}, health.Budget{}
	if p.destination.Target == nil {
		return
	}
	for _, object := range p.content.Inventory(true) {
		p.live[object.Ref] = p.sight(ctx, object.Ref)
	}
	if p.release.DeletionTimestamp == nil {
		return
	}
	for _, ref := range runningWorkloads(p.release) {
		p.live[ref] = p.sight(ctx, ref)
	}
	// Without the dry run behind it, the inventory holds its objects under the versions of earlier syncs.
	for _, object := range p.inventory() {
		p.live[object.Ref] = p.sight(ctx, object.Ref)
	}
}

func (p *pass) sight(ctx context.Context, ref manifest.Ref) sighting {
	view := p.view(ctx, ref)
	if view.View == nil {
		return sighting{err: view.err}
	}
	live, found := view.Get(ref.Namespace, ref.Name)
	if !found || live.OwnerUID != p.release.UID {
		return sighting{}
	}
	seen := sighting{Live: live, health: live.Health, resource: view.Mapping.Resource.GroupResource().String()}
	if rule := p.rules.For(view.Mapping.Resource); rule != nil && !live.Deleting {
		seen.health = p.ruleBudget.Judge(rule, live.JSON, &live.ByRule)
	}
	return seen
}

// view opens the watch that covers an object, once in a pass.
func (p *pass) view(ctx context.Context, ref manifest.Ref) view {
	key := viewKey{ref.GroupVersionKind(), ref.Namespace}
	opened, known := p.views[key]
	if known {
		return opened
	}
	opened.View, opened.err = p.watches.Open(ctx, p.destination.Target, p.key, key.kind, key.namespace)
	if target.IsAbsent(opened.err) || apierrors.IsForbidden(opened.err) && p.goesWithNamespace(ctx, ref) {
		opened.err = nil
	}
	p.views[key] = opened
	return opened
}

// goesWithNamespace is true of an object in the Release's own namespace while that is being deleted.
// The identity's rights go with the namespace, but then so does the object.
func (p *pass) goesWithNamespace(ctx context.Context, ref manifest.Ref) bool {
	var namespace corev1.Namespace
	return p.release.DeletionTimestamp != nil && p.destination.Cluster.Spec.Agentless == nil && ref.Namespace == p.release.Namespace &&
		p.GetClient().Get(ctx, client.ObjectKey{Name: ref.Namespace}, &namespace) == nil && namespace.DeletionTimestamp != nil
}

// findSpared works out what the postDelete hooks need, for as long as that matters.
func (p *pass) findSpared(ctx context.Context) error {
	deletion := p.release.Status.Deletion
	isPast := deletion != nil && (deletion.Stage == core.DeletionPostDelete || deletion.Stage == core.DeletionFinish)
	if isPast || p.unavailable != "" || !protocol.HasHooks(p.release, core.PhasePostDelete) {
		return nil
	}
	deployed, err := orBlank(p.revisions.Load(ctx, p.release, protocol.DeployedSync(p.release).Number, true))
	if err != nil {
		return err
	}
	scope := hook.NewScope(p.release, p.destination.Cluster, deployed)
	for _, postDelete := range scope.Hooks(core.PhasePostDelete) {
		// A hook that cannot be built needs nothing, and the executor says why.
		if workload, err := scope.Build(postDelete, 1); err == nil {
			p.spared = slices.Concat(p.spared, manifest.Needs(deployed.Objects(), workload), manifest.Needs(p.content.Objects(), workload))
		}
	}
	return nil
}

// selectedRules returns the local rules before the global ones, each in the order of their sets' names.
func (s *syncer) selectedRules(ctx context.Context, release *core.Release) (health.Rules, error) {
	var local extensions.HealthRuleSetList
	var global extensions.GlobalHealthRuleSetList
	assessment := release.Spec.HealthAssessment
	if err := cmp.Or(
		s.listSelected(ctx, &local, assessment.LocalRuleSetSelector, release.Namespace),
		s.listSelected(ctx, &global, assessment.GlobalRuleSetSelector, ""),
	); err != nil {
		return nil, err
	}
	slices.SortFunc(local.Items, func(a, b extensions.HealthRuleSet) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(global.Items, func(a, b extensions.GlobalHealthRuleSet) int { return cmp.Compare(a.Name, b.Name) })
	var rules health.Rules
	for _, set := range local.Items {
		rules = append(rules, set.Spec.Rules...)
	}
	for _, set := range global.Items {
		rules = append(rules, set.Spec.Rules...)
	}
	return rules, nil
}

func (s *syncer) listSelected(ctx context.Context, list client.ObjectList, selector *metav1.LabelSelector, namespace string) error {
	if selector == nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return err
	}
	return s.GetClient().List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: parsed}, client.UnsafeDisableDeepCopy)
}
