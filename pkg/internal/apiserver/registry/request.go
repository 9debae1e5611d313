package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxPendingRequests keeps the status small while a controller is down.
const maxPendingRequests = 100

// requestsStrategy contains the rules with which the API server itself writes status.requests. It is not served as a subresource.
var requestsStrategy = fieldRules[core.Release]{
	name:          "status",
	copy:          func(to, from *core.Release) { to.Status.Requests = from.Status.Requests },
	sizeLimitKind: &releaseKind,
}

// requestREST is the part that releases/sync, releases/hookaction and releases/approval share. It stores each posted request in
// the Release's status.requests, where a controller picks it up.
type requestREST struct {
	releases *genericregistry.Store
}

// Destroy does nothing, because the main resource owns the storage.
func (requestREST) Destroy() {}

var _ rest.SubresourceObjectMetaPreserver = requestREST{}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the UID in the request body. A client sets the UID to ensure
// that its request does not reach a newer Release with the same name.
func (requestREST) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

// enqueue gives the request an ID, records the authenticated user and the time in it, and appends it to the Release's
// status.requests. If check returns an error, enqueue stores nothing, and returns a Conflict unless the error is Forbidden.
func (r requestREST) enqueue(ctx context.Context, name string, body metav1.Object, stored *core.Request,
	options *metav1.CreateOptions, check func(*core.Release) error,
) error {
	caller, err := callerOf(ctx, name, body)
	if err != nil {
		return err
	}
	stored.User, stored.RequestedAt = caller.GetName(), metav1.Now()
	return updateStored(ctx, r.releases, name, options.DryRun, func(release *core.Release) error {
		err := check(release)
		if uid := body.GetUID(); uid != "" && uid != release.UID {
			err = errors.New("the UID in the request does not match, because the Release has been deleted and created again")
		}
		if apierrors.IsForbidden(err) {
			return err
		} else if err != nil {
			return apierrors.NewConflict(core.Resource("releases"), name, err)
		}
		return appendRequest(release, stored)
	})
}

// appendRequest removes the requests that the controllers have handled, and appends the new request with the next ID.
func appendRequest(release *core.Release, stored *core.Request) error {
	status := &release.Status
	stored.ID = max(status.LastHandledSyncRequest, status.LastHandledHookAction) + 1
	status.Requests = slices.DeleteFunc(status.Requests, func(old core.Request) bool { return protocol.Handled(release, old) })
	if len(status.Requests) >= maxPendingRequests {
		return apierrors.NewTooManyRequestsError(fmt.Sprintf(
			"Release %q has %d requests that have not been handled yet; check that convoy's controllers are running, and try again",
			release.Name, maxPendingRequests))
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
	return body, r.enqueue(ctx, name, body, &body.Status, options, func(release *core.Release) error {
		return protocol.CheckHookAction(release, body.Spec.Action, body.Spec.Run)
	})
}
