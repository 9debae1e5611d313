package registry

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// releaseStatusStrategy contains the rules for writes to releases/status. It keeps the stored status.requests, because each
// request records an authenticated user, so only the API server may write that list.
var releaseStatusStrategy = fieldRules[core.Release]{
	name: "status",
	copy: func(to, from *core.Release) {
		requests := to.Status.Requests
		to.Status = from.Status
		to.Status.Requests = requests
	},
}

// statusREST serves releases/status. A PUT from one of convoy's controllers changes only the fields that the controller owns and
// that exist in the controller's version of the status.
type statusREST struct {
	*fieldREST
}

func (r statusREST) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, forceCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	if requestInfo, ok := request.RequestInfoFrom(ctx); ok && requestInfo.Verb == "update" && options.FieldManager != "" {
		info = statusPut{info, options.FieldManager}
	}
	return r.fieldREST.Update(ctx, name, info, validateCreate, validateUpdate, forceCreate, options)
}

// statusPut merges the status in the body of a PUT with the stored status, according to the field manager that sent it.
type statusPut struct {
	rest.UpdatedObjectInfo
	manager string
}

func (p statusPut) UpdatedObject(ctx context.Context, stored runtime.Object) (runtime.Object, error) {
	obj, err := p.UpdatedObjectInfo.UpdatedObject(ctx, stored)
	if err != nil {
		return nil, err
	}
	release := obj.(*core.Release)
	if release.Status, err = protocol.MergeStatus(&stored.(*core.Release).Status, release, p.manager); err != nil {
		return nil, apierrors.NewServiceUnavailable(err.Error())
	}
	return release, nil
}
