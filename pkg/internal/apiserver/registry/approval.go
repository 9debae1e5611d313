package registry

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// approvalREST serves releases/approval.
type approvalREST struct{ requestREST }

var _ rest.NamedCreater = approvalREST{}

func (approvalREST) New() runtime.Object { return &core.ApprovalRequest{} }

func (r approvalREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.ApprovalRequest)
	if errs := validation.ValidateApprovalRequest(body); len(errs) > 0 {
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("ApprovalRequest").GroupKind(), name, errs)
	}
	body.Status = core.Request{Action: body.Spec.Action, Run: &body.Spec.Run, Reason: body.Spec.Reason}
	if err := admit(ctx, body); err != nil {
		return nil, err
	}
	// The checks are made against the version of the Release to which the decision is added.
	return body, r.enqueue(ctx, name, body, &body.Status, options, func(release *core.Release) error {
		decision := body.Status
		// An earlier attempt to store the request may have given it an ID.
		decision.ID = 0
		if err := protocol.CheckDecision(release, decision); err != nil {
			return err
		}
		if run, _ := protocol.FindRun(release, body.Spec.Run.HookReference); run.RenderRef != body.Spec.RenderRef {
			return fmt.Errorf("the decision is about the render %q, but sync %d has the render %q", body.Spec.RenderRef, run.Sync, run.RenderRef)
		}
		// enqueue has checked that the request has a user.
		caller, _ := request.UserFrom(ctx)
		if err := protocol.CheckApprover(release, decision, caller.GetGroups()); err != nil {
			return apierrors.NewForbidden(core.Resource("releases/approval"), name, err)
		}
		return nil
	})
}
