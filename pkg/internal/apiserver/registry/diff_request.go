package registry

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/admission"
)

var diffTaskKind = kind[core.DiffTask]{
	resource: core.SchemeGroupVersion.WithResource("difftasks"),
	list:     &core.DiffTaskList{},
	desired:  func(*core.DiffTask) any { return nil },
	validate: validation.ValidateDiffTask,
	columns: []column[core.DiffTask]{
		{name: "Release", description: "The Release to compare.", cell: func(task *core.DiffTask) string { return task.Spec.ReleaseName }},
		{name: "User", description: "Who has requested the diff.", cell: func(task *core.DiffTask) string { return task.Spec.User }},
		{name: "Done", description: "Whether the result is ready.", cell: func(task *core.DiffTask) string { return fmt.Sprint(task.Result != nil) }},
	},
}

// diffRequestREST serves releases/diffrequest.
type diffRequestREST struct{ taskREST[*core.DiffTask] }

var _ rest.NamedCreater = diffRequestREST{}

func (diffRequestREST) New() runtime.Object { return &core.DiffRequest{} }

func (r diffRequestREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.DiffRequest)
	release, user, err := r.accept(ctx, name, "DiffRequest", body, validation.ValidateDiffRequest(body), options)
	if err != nil {
		return nil, err
	}
	var access admission.DiffAccess
	if err := admit(admission.WithDiffAccess(ctx, &access), body); err != nil {
		return nil, err
	}

	spec := core.DiffTaskSpec{ReleaseName: name, ReleaseUID: release.UID, User: user, Unrestricted: access.Unrestricted, Request: body.Spec}
	response := &core.DiffRequest{ObjectMeta: responseMeta(release)}
	if body.Continue == "" {
		response.Continue, err = r.start(ctx, release.Namespace, &core.DiffTask{Spec: spec})
		return response, err
	}
	stored, err := r.collect(ctx, body.Continue, func(task *core.DiffTask) (bool, bool) { return mayCollect(spec, task.Spec), task.Result != nil })
	if err != nil {
		return nil, err
	}
	if response.Result = stored.Result; response.Result == nil {
		response.Continue = body.Continue
	}
	return response, nil
}

// mayCollect also compares the access, because one user name can come with different groups.
func mayCollect(caller, task core.DiffTaskSpec) bool {
	return caller.User == task.User && caller.ReleaseUID == task.ReleaseUID && (caller.Unrestricted || !task.Unrestricted)
}
