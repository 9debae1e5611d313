package registry

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/admission"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// syncREST serves releases/sync.
type syncREST struct {
	requestREST
	revisions *genericregistry.Store
}

var _ rest.NamedCreater = syncREST{}

func (syncREST) New() runtime.Object { return &core.SyncRequest{} }

func (r syncREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.SyncRequest)
	stored, err := r.releases.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	release := stored.(*core.Release)
	if body.Spec.Source != nil {
		protocol.DefaultContent(&body.Spec.Source.Content, "")
	}
	for i := range body.Spec.Sources {
		protocol.DefaultContent(&body.Spec.Sources[i].Content, "")
	}
	if errs := validation.ValidateSyncRequest(&body.Spec, release.Namespace); len(errs) > 0 {
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("SyncRequest").GroupKind(), name, errs)
	}
	body.Status = core.Request{Action: core.ActionSync}
	if err := admit(admission.WithRelease(ctx, release), body); err != nil {
		return nil, err
	}
	if !protocol.HasNoOptions(body.Spec) {
		body.Status.Sync = body.Spec.DeepCopy()
		body.Status.Sync.Manifests = nil
	}
	if len(body.Spec.Manifests) > 0 {
		if body.Status.ManifestsIn, err = r.storeManifests(ctx, release, body.Spec.Manifests, options.DryRun); err != nil {
			return nil, err
		}
	}
	err = r.enqueue(ctx, name, body, &body.Status, options, func(release *core.Release) error {
		return protocol.CheckNewSyncRequest(release, body.Spec)
	})
	// After any other error, such as a timeout of etcd, the request may have been stored all the same.
	isRejected := apierrors.IsConflict(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsTooManyRequests(err)
	if isRejected && body.Status.ManifestsIn != "" {
		// The request was rejected, so delete its manifests. If that fails too, they are garbage collected with the Release.
		_, _, _ = r.revisions.Delete(ctx, body.Status.ManifestsIn, rest.ValidateAllObjectFunc, &metav1.DeleteOptions{})
	}
	return body, err
}

// storeManifests stores a request's manifests in a ReleaseRevision and returns its name. The manifests may contain Secrets, so
// they must not be in the Release's status. Access to ReleaseRevisions is as restricted as access to Secrets.
func (r syncREST) storeManifests(ctx context.Context, release *core.Release, manifests, dryRun []string) (string, error) {
	name := revision.AttachmentName(release, "request-"+rand.String(10))
	attachment, err := revision.NewAttachment(release, name, manifests)
	if errors.Is(err, revision.ErrTooLarge) {
		return "", apierrors.NewRequestEntityTooLargeError("spec.manifests: " + err.Error())
	}
	if err == nil {
		_, err = r.revisions.Create(ctx, attachment, rest.ValidateAllObjectFunc, &metav1.CreateOptions{DryRun: dryRun})
	}
	return name, err
}
