package registry

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var treeTaskKind = kind[core.TreeTask]{
	resource: core.SchemeGroupVersion.WithResource("treetasks"),
	list:     &core.TreeTaskList{},
	desired:  func(*core.TreeTask) any { return nil },
	validate: validation.ValidateTreeTask,
	columns: []column[core.TreeTask]{
		{name: "Release", description: "The Release whose objects are read.", cell: func(task *core.TreeTask) string { return task.Spec.ReleaseName }},
		{name: "User", description: "Who has requested the tree.", cell: func(task *core.TreeTask) string { return task.Spec.User }},
		{name: "Done", description: "Whether the result is ready.", cell: func(task *core.TreeTask) string { return fmt.Sprint(task.Result != nil) }},
	},
}

// treeRequestREST serves releases/treerequest.
type treeRequestREST struct{ taskREST[*core.TreeTask] }

var _ rest.NamedCreater = treeRequestREST{}

func (treeRequestREST) New() runtime.Object { return &core.TreeRequest{} }

func (r treeRequestREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.TreeRequest)
	release, user, err := r.accept(ctx, name, "TreeRequest", body, validation.ValidateTreeRequest(body), options)
	if err != nil {
		return nil, err
	}
	if err := admit(ctx, body); err != nil {
		return nil, err
	}

	response := &core.TreeRequest{ObjectMeta: responseMeta(release)}
	if body.Continue == "" {
		spec := core.TreeTaskSpec{ReleaseName: name, ReleaseUID: release.UID, User: user, Request: body.Spec}
		response.Continue, err = r.start(ctx, release.Namespace, &core.TreeTask{Spec: spec})
		return response, err
	}
	stored, err := r.collect(ctx, body.Continue, func(task *core.TreeTask) (bool, bool) {
		return task.Spec.User == user && task.Spec.ReleaseUID == release.UID, task.Result != nil
	})
	if err != nil {
		return nil, err
	}
	if response.Result = stored.Result; response.Result == nil {
		response.Continue = body.Continue
	}
	return response, nil
}
