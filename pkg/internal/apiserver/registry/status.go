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
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// releaseStatusStrategy leaves the requests alone: they name users, so only the server writes them.
var releaseStatusStrategy = fieldRules[core.Release]{
	name: "status",
	copy: func(to, from *core.Release) {
		requests := to.Status.Requests
		to.Status = from.Status
		to.Status.Requests = requests
	},
}

// The library has its own ways with an object that has this many managers, or that etcd may refuse.
const (
	manyManagers = 10
	largeRelease = 1 << 20
)

// statusREST serves releases/status. A PUT there is most of the server's work, and a fifth of that would go to the library's
// field manager, which walks the whole Release three times. So the server records the owners of a status itself.
type statusREST struct {
	*fieldREST
}

func (r statusREST) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, forceCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	if asked, ok := request.RequestInfoFrom(ctx); ok && asked.Verb == "update" && options.FieldManager != "" {
		info = statusPut{info, options.FieldManager}
	}
	return r.fieldREST.Update(ctx, name, info, validateCreate, validateUpdate, forceCreate, options)
}

type statusPut struct {
	rest.UpdatedObjectInfo
	manager string
}

func (p statusPut) UpdatedObject(ctx context.Context, stored runtime.Object) (runtime.Object, error) {
	old := stored.(*core.Release)
	recordsOwners := len(old.ManagedFields) > 0 && len(old.ManagedFields) < manyManagers && old.Size() <= largeRelease
	if recordsOwners {
		// The field manager passes over an object that has no managers.
		unmanaged := *old
		unmanaged.ManagedFields = nil
		stored = &unmanaged
	}
	obj, err := p.UpdatedObjectInfo.UpdatedObject(ctx, stored)
	if err != nil {
		return nil, err
	}
	release := obj.(*core.Release)
	if release.Status, err = protocol.MergeStatus(&old.Status, release, p.manager); err != nil {
		return nil, apierrors.NewServiceUnavailable(err.Error())
	}
	if recordsOwners {
		release.ManagedFields, err = managedfields.AfterStatusPut(old, &release.Status, p.manager, metav1.Now())
	}
	return release, err
}
