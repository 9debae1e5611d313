package registry

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// fleetRequestREST serves fleets/approval, fleets/promotion and fleets/rollback. It adds each request to the Fleet's
// status.requests, where the controller picks it up.
type fleetRequestREST struct {
	requestREST
	// fleets writes the status.
	fleets  *genericregistry.Store
	actions []core.FleetAction
}

var _ rest.NamedCreater = fleetRequestREST{}

func (fleetRequestREST) New() runtime.Object { return &core.FleetRequest{} }

func (r fleetRequestREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.FleetRequest)
	caller, err := callerOf(ctx, name, body)
	if err != nil {
		return nil, err
	}
	if errs := validation.ValidateFleetRequest(body, r.actions...); len(errs) > 0 {
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("FleetRequest").GroupKind(), name, errs)
	}
	body.Status = core.FleetRequestStatus{FleetRequestSpec: body.Spec, User: caller.GetName(), RequestedAt: metav1.Now().Rfc3339Copy()}
	if err := admit(ctx, body); err != nil {
		return nil, err
	}
	// The checks are made against the version of the Fleet to which the request is added.
	return body, updateStored(ctx, r.fleets, name, options.DryRun, func(stored *core.Fleet) error {
		if err := checkFleetUID(body, stored); err != nil {
			return err
		}
		if err := fleet.CheckRequest(stored, body.Status); err != nil {
			return apierrors.NewConflict(core.Resource("fleets"), name, err)
		}
		if err := fleet.CheckApprover(stored, body.Status, caller.GetGroups()); err != nil {
			return apierrors.NewForbidden(core.Resource("fleets/approval"), name, err)
		}
		return appendFleetRequest(stored, &body.Status)
	})
}

// callerOf returns the user who has posted a body to a subresource of the named object.
func callerOf(ctx context.Context, name string, body metav1.Object) (user.Info, error) {
	caller, ok := request.UserFrom(ctx)
	switch {
	case !ok:
		return nil, apierrors.NewUnauthorized("the request has no authenticated user")
	case body.GetName() != "" && body.GetName() != name:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("metadata.name in the request body (%q) does not match the name in the URL (%q)", body.GetName(), name))
	}
	return caller, nil
}

func checkFleetUID(body metav1.Object, stored *core.Fleet) error {
	if uid := body.GetUID(); uid != "" && uid != stored.UID {
		return apierrors.NewConflict(core.Resource("fleets"), stored.Name,
			errors.New("the UID in the request does not match, because the Fleet has been deleted and created again"))
	}
	return nil
}

// appendFleetRequest gives a request the next ID, and appends it. The handled requests stay as a history, until they need to make room.
func appendFleetRequest(stored *core.Fleet, added *core.FleetRequestStatus) error {
	status := &stored.Status
	added.ID = status.LastHandledRequest + 1
	for _, earlier := range status.Requests {
		added.ID = max(added.ID, earlier.ID+1)
	}
	if len(status.Requests) >= maxPendingRequests {
		if status.Requests[0].ID > status.LastHandledRequest {
			return apierrors.NewTooManyRequestsError(fmt.Sprintf(
				"Fleet %q has %d requests that have not been handled yet; check that convoy's controller manager is running, and try again",
				stored.Name, maxPendingRequests))
		}
		status.Requests = status.Requests[1:]
	}
	status.Requests = append(status.Requests, *added)
	return nil
}

// fleetHistoryREST serves fleets/history.
type fleetHistoryREST struct {
	rest.TableConvertor
	fleets rest.Getter
}

var _ rest.Getter = fleetHistoryREST{}

func (fleetHistoryREST) New() runtime.Object { return &core.FleetHistory{} }

// Destroy does nothing, because the main resource owns the storage.
func (fleetHistoryREST) Destroy() {}

func (r fleetHistoryREST) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	stored, err := r.fleets.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return fleet.History(stored.(*core.Fleet)), nil
}

// fleetDiffREST serves fleets/diff with DiffTasks, in the same way as releases/diffrequest.
type fleetDiffREST struct {
	diffRequestREST
	fleets rest.Getter
}

var _ rest.NamedCreater = fleetDiffREST{}

func (fleetDiffREST) New() runtime.Object { return &core.FleetDiffRequest{} }

func (r fleetDiffREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.FleetDiffRequest)
	caller, err := callerOf(ctx, name, body)
	switch errs := validation.ValidateFleetDiffRequest(body); {
	case err != nil:
		return nil, err
	case len(errs) > 0:
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("FleetDiffRequest").GroupKind(), name, errs)
	case len(options.DryRun) > 0:
		return nil, apierrors.NewBadRequest("a FleetDiffRequest changes nothing, and so has no dry run; remove the option dryRun")
	}
	found, err := r.fleets.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	stored := found.(*core.Fleet)
	if err := checkFleetUID(body, stored); err != nil {
		return nil, err
	}
	if err := admit(ctx, body); err != nil {
		return nil, err
	}

	// The render is unrestricted, as for releases/diff, because the caller cannot choose the content: the Fleet's author has.
	spec := core.DiffTaskSpec{
		ReleaseName: fleet.MemberName(name, body.Spec.Cluster), ReleaseUID: stored.UID, User: caller.GetName(), Unrestricted: true,
		Fleet: &core.FleetDiffTask{FleetDiffRequestSpec: body.Spec, Name: name},
	}
	response := &core.FleetDiffRequest{ObjectMeta: metav1.ObjectMeta{Namespace: stored.Namespace, Name: name, UID: stored.UID}}
	if body.Continue == "" {
		response.Continue, err = r.start(ctx, stored.Namespace, &core.DiffTask{Spec: spec})
		return response, err
	}
	task, err := r.collect(ctx, body.Continue, func(task *core.DiffTask) (bool, bool) { return mayCollect(spec, task.Spec), task.Result != nil })
	if err != nil {
		return nil, err
	}
	if response.Result = task.Result; response.Result == nil {
		response.Continue = body.Continue
	}
	return response, nil
}
