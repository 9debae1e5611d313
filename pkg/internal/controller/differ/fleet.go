package differ

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// answerForFleet compares a member of a Fleet with the Release that a candidate would make of it.
func (d *differ) answerForFleet(ctx context.Context, task *core.DiffTask) (*core.DiffResult, error) {
	existing, proposed, err := d.proposeMember(ctx, task)
	if err != nil {
		return nil, err
	}
	c := &comparison{differ: d, release: proposed.DeepCopy(), isNew: existing == nil}
	if c.isNew {
		// With an empty UID, every object without an owner would count as the Release's own.
		c.release.UID = task.UID
	} else {
		c.release.Status = existing.Status
	}
	result, err := c.run(ctx, task)
	if err != nil {
		return nil, err
	}
	if existing != nil && !result.NewRender && len(result.Objects) == 0 {
		// A new revision that changes nothing for the member is not a difference, as in the diff of any other Release.
		if _, differs, err := compareReleases(fleet.WithoutCandidate(existing), fleet.WithoutCandidate(proposed)); !differs {
			return result, err
		}
	}
	change, differs, err := compareReleases(existing, proposed)
	if differs {
		result.Objects = slices.Insert(result.Objects, 0, change)
	}
	return result, err
}

// compareReleases is diff.Objects for two versions of a member. existing may be nil.
func compareReleases(existing, proposed *core.Release) (change core.ObjectDiff, differs bool, err error) {
	before, beforeErr := asObject(existing)
	after, afterErr := asObject(proposed)
	change, differs = diff.Objects(before, after)
	return change, differs, errors.Join(beforeErr, afterErr)
}

// proposeMember returns a member's Release, which is nil if it does not exist, and what the task's candidate would store.
func (d *differ) proposeMember(ctx context.Context, task *core.DiffTask) (existing, proposed *core.Release, err error) {
	read := func(name string, obj client.Object) error {
		return d.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: task.Namespace, Name: name}, obj)
	}
	request, obj, cluster, revision := task.Spec.Fleet, &core.Fleet{}, &core.Cluster{}, &core.FleetRevision{}
	if err := read(request.Name, obj); err != nil {
		return nil, nil, err
	}
	candidate := fleet.Candidate(&obj.Status, request.Candidate)
	i := slices.IndexFunc(obj.Status.Members, func(member core.FleetMember) bool {
		return member.Cluster == request.Cluster && member.Stage != "" && member.State != core.FleetMemberOrphaned
	})
	switch {
	case obj.UID != task.Spec.ReleaseUID:
		return nil, nil, errors.New("the Fleet has been deleted")
	case candidate == nil:
		return nil, nil, fmt.Errorf("the Fleet has no candidate %d; to list its candidates, run: %s", request.Candidate, fleet.Command(obj, "history"))
	case i < 0:
		return nil, nil, fmt.Errorf("no stage of the Fleet has the Cluster %q; to list its members, run: %s", request.Cluster, fleet.Command(obj, "status"))
	}
	if err := errors.Join(read(request.Cluster, cluster), read(candidate.FleetRevision, revision)); err != nil {
		return nil, nil, err
	}
	desired, err := fleet.Desired(obj, &revision.Spec.Template, candidate, cluster)
	if err != nil {
		return nil, nil, err
	}
	// The template was validated before it was expanded. The diff must not render a Release that the API server would reject.
	if errs := validation.ValidateRelease(desired); len(errs) > 0 {
		return nil, nil, fmt.Errorf("the template gives an invalid Release for the Cluster %q: %w", cluster.Name, errs.ToAggregate())
	}
	existing = &core.Release{}
	switch err := read(desired.Name, existing); {
	case apierrors.IsNotFound(err):
		existing = nil
	case err != nil:
		return nil, nil, err
	case !fleet.MayAdopt(obj, existing):
		return nil, nil, fmt.Errorf("the Release %s is not a member of this Fleet", existing.Name)
	}
	return existing, fleet.Merge(existing, desired, obj.Status.Members[i].Stage), nil
}

// asObject returns a Release without the Fleet's bookkeeping, or nil for nil.
func asObject(release *core.Release) (*unstructured.Unstructured, error) {
	if release == nil {
		return nil, nil
	}
	release = release.DeepCopy()
	release.TypeMeta = metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"}
	delete(release.Labels, core.LabelFleetUID)
	delete(release.Annotations, core.AnnotationFleetFields)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(release)
	return &unstructured.Unstructured{Object: fields}, err
}
