package registry

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var revisionKind = kind[core.ReleaseRevision]{
	resource:       core.SchemeGroupVersion.WithResource("releaserevisions"),
	list:           &core.ReleaseRevisionList{},
	desired:        func(*core.ReleaseRevision) any { return nil },
	validate:       validation.ValidateReleaseRevision,
	validateUpdate: validation.ValidateReleaseRevisionUpdate,
	maxSize:        maxDataObjectSize,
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

// reserveSpaceForRevisions makes the store check for free space before it creates a ReleaseRevision. A large render is stored in
// several parts. If they will not all fit, the first part is rejected, so that one render cannot fill etcd for all users.
func (b Builder) reserveSpaceForRevisions(revisions *genericregistry.Store) {
	revisions.BeginCreate = func(ctx context.Context, obj runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		part := obj.(*core.ReleaseRevision)
		release, err := b.Reserve(ctx, int64(part.Size()), revision.BytesToFollow(part))
		return func(context.Context, bool) { release() }, err
	}
	revisions.AfterCreate = func(obj runtime.Object, _ *metav1.CreateOptions) {
		b.RevisionCreated(obj.(*core.ReleaseRevision))
	}
}
