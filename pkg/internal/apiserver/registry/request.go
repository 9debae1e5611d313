package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxPendingRequests keeps the status small while a controller is down.
const maxPendingRequests = 100

// requestsStrategy is the server's own way to write status.requests.
var requestsStrategy = fieldRules[core.Release]{
	name:      "status",
	copy:      func(to, from *core.Release) { to.Status.Requests = from.Status.Requests },
	limitedAs: &releaseKind,
}

// requestREST stores what is posted to a Release in its status, where a controller finds it.
type requestREST struct {
	releases *genericregistry.Store
}

// Destroy leaves the storage to the parent.
func (requestREST) Destroy() {}

var _ rest.SubresourceObjectMetaPreserver = requestREST{}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the body's UID, which says which Release is meant.
func (requestREST) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

// store numbers the request, signs it with the caller's name and adds it to the Release, unless check refuses.
func (r requestREST) store(ctx context.Context, name string, body metav1.Object, stored *core.Request,
	options *metav1.CreateOptions, check func(*core.Release) error,
) error {
	caller, ok := request.UserFrom(ctx)
	if !ok {
		return apierrors.NewUnauthorized("the request has no user")
	}
	if body.GetName() != "" && body.GetName() != name {
		return apierrors.NewBadRequest(fmt.Sprintf("the body names %q, and the URL %q", body.GetName(), name))
	}
	stored.User, stored.RequestedAt = caller.GetName(), metav1.Now()
	return edit(ctx, r.releases, name, options.DryRun, func(release *core.Release) error {
		err := check(release)
		if uid := body.GetUID(); uid != "" && uid != release.UID {
			err = errors.New("the Release has been deleted and made again")
		}
		if err != nil {
			return apierrors.NewConflict(core.Resource("releases"), name, err)
		}
		return appendRequest(release, stored)
	})
}

func appendRequest(release *core.Release, stored *core.Request) error {
	status := &release.Status
	stored.ID = max(status.LastHandledSyncRequest, status.LastHandledHookAction) + 1
	status.Requests = slices.DeleteFunc(status.Requests, func(old core.Request) bool { return protocol.Handled(release, old) })
	if len(status.Requests) >= maxPendingRequests {
		return apierrors.NewTooManyRequestsError(fmt.Sprintf("the Release has %d requests that no controller has handled", maxPendingRequests))
	}
	for _, pending := range status.Requests {
		stored.ID = max(stored.ID, pending.ID+1)
	}
	status.Requests = append(status.Requests, *stored)
	return nil
}

// hookActionREST serves releases/hookaction.
type hookActionREST struct{ requestREST }

var _ rest.NamedCreater = hookActionREST{}

func (hookActionREST) New() runtime.Object { return &core.HookAction{} }

func (r hookActionREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.HookAction)
	if errs := validation.ValidateHookAction(body); len(errs) > 0 {
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("HookAction").GroupKind(), name, errs)
	}
	body.Status = core.Request{Action: body.Spec.Action, Run: &body.Spec.Run, Reason: body.Spec.Reason}
	if err := admit(ctx, body); err != nil {
		return nil, err
	}
	return body, r.store(ctx, name, body, &body.Status, options, func(release *core.Release) error {
		return protocol.CheckHookAction(release, body.Spec.Action, body.Spec.Run)
	})
}
