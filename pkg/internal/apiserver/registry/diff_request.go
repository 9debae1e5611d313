package registry

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/admission"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// maxDiffTasks limits how much of the store the diff requests of one namespace can fill. Requests that arrive at the same moment
// can exceed it slightly.
const maxDiffTasks = 20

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

// installDiffTasks serves DiffTasks outside the category "convoy". No user may list them, so "kubectl get convoy" would fail.
func installDiffTasks(group Group, builder Builder) (*genericregistry.Store, error) {
	store, err := install(group, builder, &diffTaskKind)
	group[diffTaskKind.resource.Resource] = store
	return store, err
}

// diffRequestREST serves releases/diffrequest. Each request gets a DiffTask of its own. It is not stored in the Release's status
// like other requests, because each write there would make a write of the syncer conflict.
type diffRequestREST struct {
	requestREST
	tasks   *genericregistry.Store
	reserve ReserveFunc
}

var _ rest.NamedCreater = diffRequestREST{}

func (diffRequestREST) New() runtime.Object { return &core.DiffRequest{} }

// Create never waits for the result. A waiting request would occupy one of the seats that API Priority and Fairness shares with
// the controllers.
func (r diffRequestREST) Create(ctx context.Context, name string, obj runtime.Object, admit rest.ValidateObjectFunc, options *metav1.CreateOptions) (runtime.Object, error) {
	body := obj.(*core.DiffRequest)
	caller, ok := request.UserFrom(ctx)
	switch errs := validation.ValidateDiffRequest(body); {
	case !ok:
		return nil, apierrors.NewUnauthorized("the request has no authenticated user")
	case len(errs) > 0:
		return nil, apierrors.NewInvalid(core.SchemeGroupVersion.WithKind("DiffRequest").GroupKind(), name, errs)
	case body.Name != "" && body.Name != name:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("metadata.name in the request body (%q) does not match the name in the URL (%q)", body.Name, name))
	case len(options.DryRun) > 0:
		return nil, apierrors.NewBadRequest("a DiffRequest changes nothing, and so has no dry run; remove the option dryRun")
	}
	stored, err := r.releases.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	release := stored.(*core.Release)
	if body.UID != "" && body.UID != release.UID {
		return nil, apierrors.NewConflict(core.Resource("releases"), name,
			errors.New("the UID in the request does not match, because the Release has been deleted and created again"))
	}
	var access admission.DiffAccess
	if err := admit(admission.WithDiffAccess(ctx, &access), body); err != nil {
		return nil, err
	}

	spec := core.DiffTaskSpec{ReleaseName: name, ReleaseUID: release.UID, User: caller.GetName(), Unrestricted: access.Unrestricted, Request: body.Spec}
	response := &core.DiffRequest{ObjectMeta: metav1.ObjectMeta{Namespace: release.Namespace, Name: name, UID: release.UID}}
	if body.Continue == "" {
		response.Continue, err = r.start(ctx, release.Namespace, spec)
	} else if response.Result, err = r.collect(ctx, body.Continue, spec); response.Result == nil {
		response.Continue = body.Continue
	}
	return response, err
}

// start stores a DiffTask, and returns its name.
func (r diffRequestREST) start(ctx context.Context, namespace string, spec core.DiffTaskSpec) (string, error) {
	if err := r.checkLimit(ctx, namespace); err != nil {
		return "", err
	}
	// The name cannot be guessed, because the jobs of a CI system are often the same user.
	task := &core.DiffTask{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: string(uuid.NewUUID())}, Spec: spec}
	unreserve, err := r.reserve(ctx, int64(task.Size()), 0)
	if err != nil {
		return "", err
	}
	defer unreserve()
	_, err = r.tasks.Create(ctx, task, rest.ValidateAllObjectFunc, &metav1.CreateOptions{})
	return task.Name, err
}

// checkLimit deletes the expired tasks that it finds, because the controller manager does not while it is down.
func (r diffRequestREST) checkLimit(ctx context.Context, namespace string) error {
	list, err := r.tasks.List(ctx, &metainternal.ListOptions{Limit: maxDiffTasks})
	if err != nil {
		return err
	}
	var count int
	for _, task := range list.(*core.DiffTaskList).Items {
		if time.Now().Before(protocol.DiffTaskExpiry(&task)) || r.delete(ctx, task.Name) != nil {
			count++
		}
	}
	if count < maxDiffTasks {
		return nil
	}
	return apierrors.NewTooManyRequests(fmt.Sprintf(
		"namespace %q has %d diff requests in progress; try again later, and check that convoy's controller manager is running", namespace, count), 1)
}

// collect returns the result of a task and deletes the task. It returns nil if the result is not ready. caller describes the user
// who asks.
func (r diffRequestREST) collect(ctx context.Context, name string, caller core.DiffTaskSpec) (*core.DiffResult, error) {
	stored, err := r.tasks.Get(ctx, name, &metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	task, _ := stored.(*core.DiffTask)
	if err != nil || !mayCollect(caller, task.Spec) {
		return nil, apierrors.NewResourceExpired("the diff request has expired, has already been answered, or is not yours; send a new request")
	}
	if task.Result != nil {
		// If this fails, the task expires.
		_ = r.delete(ctx, name)
	}
	return task.Result, nil
}

// mayCollect also compares the access, because one user name can come with different groups.
func mayCollect(caller, task core.DiffTaskSpec) bool {
	return caller.User == task.User && caller.ReleaseUID == task.ReleaseUID && (caller.Unrestricted || !task.Unrestricted)
}

func (r diffRequestREST) delete(ctx context.Context, name string) error {
	_, _, err := r.tasks.Delete(ctx, name, rest.ValidateAllObjectFunc, &metav1.DeleteOptions{})
	return err
}
