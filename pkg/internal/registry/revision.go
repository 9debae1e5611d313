package registry

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/text"
	"github.com/convoy-release/convoy/pkg/internal/validation"
)

var revisionKind = kind[core.ReleaseRevision]{
	resource:       core.SchemeGroupVersion.WithResource("releaserevisions"),
	list:           &core.ReleaseRevisionList{},
	desired:        func(*core.ReleaseRevision) any { return nil },
	validate:       validation.ValidateReleaseRevision,
	validateUpdate: validation.ValidateReleaseRevisionUpdate,
	columns: []column[core.ReleaseRevision]{
		{name: "Release", description: "The Release that was rendered.", cell: func(revision *core.ReleaseRevision) string {
			return revision.Spec.ReleaseName
		}},
		{name: "Sync", description: "The number of the sync.", cell: func(revision *core.ReleaseRevision) string {
			return fmt.Sprint(revision.Spec.Number)
		}},
		{name: "Revision", description: "The commit that was rendered.", cell: func(revision *core.ReleaseRevision) string {
			return text.ShortRevision(revision.Spec.Revision)
		}},
		{name: "RenderRef", description: "The digest of the objects.", wide: true, cell: func(revision *core.ReleaseRevision) string {
			return revision.Spec.RenderRef
		}},
	},
}

// revisionREST lets a revision's finalizer hold it only for as long as its Release exists. The garbage collector and
// the namespace controller can then clear revisions away, however the Release went, with no controller watching them all.
type revisionREST struct {
	mainREST
	releases rest.Getter
}

// Delete refuses a revision that is held, rather than mark it: the garbage collector tries again after a refusal,
// but never returns to what is marked.
func (r revisionREST) Delete(ctx context.Context, name string, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions) (runtime.Object, bool, error) {
	obj, deleted, err := r.Store.Delete(ctx, name, func(ctx context.Context, obj runtime.Object) error {
		if err := admit(ctx, obj); err != nil {
			return err
		}
		revision := obj.(*core.ReleaseRevision)
		held, err := r.isHeld(ctx, revision)
		if held {
			return apierrors.NewConflict(r.DefaultQualifiedResource, name,
				fmt.Errorf("it goes with Release %q, or by that Release's retentionPolicy", revision.Spec.ReleaseName))
		}
		return err
	}, options)
	if revision, ok := obj.(*core.ReleaseRevision); ok && err == nil && !deleted {
		err = r.letGoIfOrphaned(ctx, revision, options)
	}
	return obj, deleted, err
}

func (r revisionREST) DeleteCollection(ctx context.Context, admit rest.ValidateObjectFunc, options *metav1.DeleteOptions,
	selection *metainternalversion.ListOptions,
) (runtime.Object, error) {
	obj, err := r.Store.DeleteCollection(ctx, admit, options, selection)
	if err != nil {
		return nil, err
	}
	for _, revision := range obj.(*core.ReleaseRevisionList).Items {
		if err := r.letGoIfOrphaned(ctx, &revision, options); err != nil {
			return nil, err
		}
	}
	return obj, nil
}

// isHeld is true while a revision has the finalizer, and its Release exists.
func (r revisionREST) isHeld(ctx context.Context, revision *core.ReleaseRevision) (bool, error) {
	if !slices.Contains(revision.Finalizers, core.Finalizer) {
		return false, nil
	}
	release, err := r.releases.Get(ctx, revision.Spec.ReleaseName, &metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil && string(release.(*core.Release).UID) == revision.Labels[core.LabelReleaseUID], err
}

func (r revisionREST) letGoIfOrphaned(ctx context.Context, revision *core.ReleaseRevision, options *metav1.DeleteOptions) error {
	if held, err := r.isHeld(ctx, revision); held || err != nil {
		return err
	}
	err := edit(ctx, r.Store, revision.Name, options.DryRun, func(revision *core.ReleaseRevision) error {
		revision.Finalizers = slices.DeleteFunc(revision.Finalizers, func(name string) bool { return name == core.Finalizer })
		return nil
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
