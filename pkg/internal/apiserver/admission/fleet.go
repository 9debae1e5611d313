package admission

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/release/dependency"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// fleetAuthorization ensures that a Fleet gives its author no additional permission, because the controller writes the members
// as itself. It also keeps the editors of a Release from changing which Fleet, stage and candidate the Release belongs to.
type fleetAuthorization struct {
	*permissionChecker
}

var _ admission.ValidationInterface = &fleetAuthorization{}

func newFleetAuthorization() *fleetAuthorization {
	return &fleetAuthorization{&permissionChecker{Handler: admission.NewHandler(admission.Create, admission.Update, admission.Delete)}}
}

func (f *fleetAuthorization) Validate(ctx context.Context, attrs admission.Attributes, _ admission.ObjectInterfaces) error {
	if attrs.GetOperation() == admission.Delete {
		return f.checkDeletion(ctx, attrs)
	}
	if release, old, ok := mainResourceObjects[core.Release](attrs); ok {
		return f.checkMarkers(ctx, attrs, release, old)
	}
	if obj, old, ok := mainResourceObjects[core.Fleet](attrs); ok {
		if err := f.checkFleet(ctx, attrs, &obj.Spec, &old.Spec); err != nil {
			return err
		}
		return f.checkOwners(ctx, attrs, obj, old)
	}
	return nil
}

func coreAttributes(namespace, resource, subresource, name string) authorizer.AttributesRecord {
	return authorizer.AttributesRecord{
		APIGroup: core.GroupName, APIVersion: core.SchemeGroupVersion.Version, Resource: resource, Subresource: subresource, Namespace: namespace, Name: name,
	}
}

func (f *fleetAuthorization) checkDeletion(ctx context.Context, attrs admission.Attributes) error {
	options, _ := attrs.GetOperationOptions().(*metav1.DeleteOptions)
	keepsMembers := options != nil && ptr.Deref(options.PropagationPolicy, "") == metav1.DeletePropagationOrphan
	if attrs.GetResource().GroupResource() != core.Resource("fleets") || keepsMembers {
		return nil
	}
	return f.require(ctx, attrs, coreAttributes(attrs.GetNamespace(), "releases", "", ""),
		"deleting a Fleet without --cascade=orphan deletes its members, so it requires permission to delete releases", "delete")
}

// checkOwners treats a new owner like a deletion, because the garbage collector deletes a Fleet whose owners do not exist.
func (f *fleetAuthorization) checkOwners(ctx context.Context, attrs admission.Attributes, obj, old *core.Fleet) error {
	if len(obj.OwnerReferences) == 0 || equality.Semantic.DeepEqual(obj.OwnerReferences, old.OwnerReferences) {
		return nil
	}
	return f.require(ctx, attrs, coreAttributes(attrs.GetNamespace(), "releases", "", ""),
		"a Fleet and its members are deleted with the Fleet's owners, so changing the owners requires permission to delete releases", "delete")
}

func (f *fleetAuthorization) checkMarkers(ctx context.Context, attrs admission.Attributes, release, old *core.Release) error {
	markers, oldMarkers := fleet.Markers(release), fleet.Markers(old)
	for _, key := range slices.Sorted(maps.Keys(markers)) {
		if markers[key] == oldMarkers[key] {
			continue
		}
		if err := f.require(ctx, attrs, coreAttributes(attrs.GetNamespace(), "fleets", "status", ""),
			fmt.Sprintf("a Fleet sets %s on its members; setting, changing or removing it requires permission to update fleets/status", key), "update"); err != nil {
			return err
		}
	}
	names := []string{release.Labels[core.LabelFleet], old.Labels[core.LabelFleet]}
	for _, name := range names {
		if name == "" || names[0] == names[1] {
			continue
		}
		if err := f.require(ctx, attrs, coreAttributes(attrs.GetNamespace(), "fleets", "", name),
			fmt.Sprintf("adding a Release to Fleet %q, or taking it out, requires permission to update that Fleet", name), "update", "patch"); err != nil {
			return err
		}
	}
	return nil
}

// checkFleet treats a change of the template like an update of every member. A change of the selectors can create members, so it
// is checked like the creation of a Release, in which every hook, Secret and dependency is new.
func (f *fleetAuthorization) checkFleet(ctx context.Context, attrs admission.Attributes, spec, old *core.FleetSpec) error {
	unsuspended := *spec
	unsuspended.Suspend = old.Suspend
	if equality.Semantic.DeepEqual(&unsuspended, old) {
		return nil
	}
	namespace := attrs.GetNamespace()
	releases := coreAttributes(namespace, "releases", "", "")
	for _, verbs := range [][]string{{"create"}, {"update", "patch"}, {"delete"}} {
		if err := f.require(ctx, attrs, releases, "a Fleet writes Releases, so writing it requires permission to "+verbs[0]+" releases", verbs...); err != nil {
			return err
		}
	}

	release, before := fleet.AsRelease(&spec.Template, namespace), fleet.AsRelease(&old.Template, namespace)
	changesHooks := !equality.Semantic.DeepEqual(release.Lifecycle, before.Lifecycle)
	if !equality.Semantic.DeepEqual(selectorsOf(spec), selectorsOf(old)) {
		before = &core.Release{}
	}
	var needsLifecycle string
	switch {
	case changesHooks:
		needsLifecycle = "changing the hooks in spec.template.lifecycle"
	case !equality.Semantic.DeepEqual(release.Lifecycle, before.Lifecycle):
		needsLifecycle = "changing the selectors of a Fleet that has hooks"
	case !equality.Semantic.DeepEqual(approvalGates(spec), approvalGates(old)):
		needsLifecycle = "changing the approvals of a Fleet, or the stages of a Fleet that has an approval,"
	}
	if needsLifecycle != "" {
		if err := f.require(ctx, attrs, coreAttributes(namespace, "releases", "lifecycle", ""),
			needsLifecycle+" requires permission to update or patch releases/lifecycle", "update", "patch"); err != nil {
			return err
		}
	}
	return f.checkReferences(ctx, attrs, release, before)
}

func selectorsOf(spec *core.FleetSpec) []*metav1.LabelSelector {
	selectors := []*metav1.LabelSelector{spec.ClusterSelector}
	for _, stage := range spec.Rollout.Stages {
		selectors = append(selectors, stage.ClusterSelector)
	}
	return selectors
}

// approvalGates returns the parts of the stages that decide which Clusters wait for which approval. It returns nil if no stage
// has an approval.
func approvalGates(spec *core.FleetSpec) (gates []core.FleetStage) {
	if slices.ContainsFunc(spec.Rollout.Stages, func(stage core.FleetStage) bool { return stage.Approval != nil }) {
		for _, stage := range spec.Rollout.Stages {
			gates = append(gates, core.FleetStage{Name: stage.Name, ClusterSelector: stage.ClusterSelector, Approval: stage.Approval})
		}
	}
	return gates
}

// checkReferences is referenceAuthorization.checkRelease for a template. A name that contains a Go template can become any name,
// so it requires the permission for all of them.
func (f *fleetAuthorization) checkReferences(ctx context.Context, attrs admission.Attributes, release, old *core.Release) error {
	for _, key := range dependency.Keys(release) {
		if key.Namespace == release.Namespace || slices.Contains(dependency.Keys(old), key) {
			continue
		}
		other, reason := coreAttributes(key.Namespace, "releases", "", key.Name), fmt.Sprintf("depending on Release %s requires permission to get it", key)
		if expr.IsTemplate(key.Name) {
			other.Name, reason = "", fmt.Sprintf("depending on Release %s requires permission to get every Release in that namespace", key)
		}
		if expr.IsTemplate(key.Namespace) {
			other.Namespace, reason = "", fmt.Sprintf("depending on Release %s requires permission to get Releases in all namespaces", key)
		}
		if err := f.require(ctx, attrs, other, reason, "get"); err != nil {
			return err
		}
	}
	for _, key := range identity.SecretsOfRelease(release) {
		if slices.Contains(identity.SecretsOfRelease(old), key) {
			continue
		}
		secret := authorizer.AttributesRecord{Resource: "secrets", Namespace: release.Namespace, Name: key.Name}
		reason := fmt.Sprintf("rendering with Secret %q requires permission to get it", key.Name)
		if expr.IsTemplate(key.Name) {
			secret.Name, reason = "", fmt.Sprintf("rendering with Secret %q requires permission to get every Secret in the namespace", key.Name)
		}
		if err := f.require(ctx, attrs, secret, reason, "get"); err != nil {
			return err
		}
	}
	return nil
}
