package revisionstore

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// Attach stores a value under a name, and replaces any attachment of that name.
func (s *Store) Attach(ctx context.Context, release *core.Release, name string, value any) error {
	attachment, err := revision.NewAttachment(release, name, value)
	if err != nil {
		return err
	}
	if err = s.client.Create(ctx, attachment.DeepCopy()); !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := s.Detach(ctx, release, name); err != nil {
		return err
	}
	return s.client.Create(ctx, attachment)
}

// ReadAttachment reads the value that is stored under a name.
func (s *Store) ReadAttachment(ctx context.Context, release *core.Release, name string, into any) error {
	attachment := &core.ReleaseRevision{}
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: name}, attachment); err != nil {
		return err
	}
	return revision.OpenAttachment(attachment, into)
}

// Detach deletes an attachment, if it exists.
func (s *Store) Detach(ctx context.Context, release *core.Release, name string) error {
	return client.IgnoreNotFound(s.client.Delete(ctx, &core.ReleaseRevision{ObjectMeta: metav1.ObjectMeta{Namespace: release.Namespace, Name: name}}))
}
