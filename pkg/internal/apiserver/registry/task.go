package registry

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// maxTasks limits how much of the store the tasks of one kind and one namespace can fill. Requests that arrive at the same moment
// can exceed it slightly.
const maxTasks = 20

// task is a stored question to the controller manager, such as a DiffTask.
type task interface {
	runtime.Object
	metav1.Object
	Size() int
}

// installTasks serves a kind of task outside the category "convoy". No user may list tasks, so "kubectl get convoy" would fail.
func installTasks[T any, P object[T]](group Group, builder Builder, kind *kind[T]) (*genericregistry.Store, error) {
	store, err := install[T, P](group, builder, kind)
	group[kind.resource.Resource] = store
	return store, err
}

// taskREST is the part that releases/diffrequest and releases/treerequest share. Each request gets a task of its own. It is not
// stored in the Release's status like other requests, because each write there would make a write of the syncer conflict.
//
// A request never waits for its result. A waiting request would occupy one of the seats that API Priority and Fairness shares
// with the controllers.
type taskREST[P task] struct {
	requestREST
	tasks   *genericregistry.Store
	reserve ReserveFunc
	// noun names the result in messages, such as "diff".
	noun     string
	lifetime time.Duration
}

// accept checks what all such requests have in common, and returns the Release and the name of the user. errs is the result of
// the body's validation.
func (r taskREST[P]) accept(ctx context.Context, name, kind string, body metav1.Object, errs field.ErrorList, options *metav1.CreateOptions) (*core.Release, string, error) {
	caller, ok := request.UserFrom(ctx)
	switch {
	case !ok:
		return nil, "", apierrors.NewUnauthorized("the request has no authenticated user")
	case len(errs) > 0:
		return nil, "", apierrors.NewInvalid(core.SchemeGroupVersion.WithKind(kind).GroupKind(), name, errs)
	case body.GetName() != "" && body.GetName() != name:
		return nil, "", apierrors.NewBadRequest(fmt.Sprintf("metadata.name in the request body (%q) does not match the name in the URL (%q)", body.GetName(), name))
	case len(options.DryRun) > 0:
		return nil, "", apierrors.NewBadRequest(fmt.Sprintf("a %s changes nothing, and so has no dry run; remove the option dryRun", kind))
	}
	stored, err := r.releases.Get(ctx, name, &metav1.GetOptions{})
	if err != nil {
		return nil, "", err
	}
	release := stored.(*core.Release)
	if body.GetUID() != "" && body.GetUID() != release.UID {
		return nil, "", apierrors.NewConflict(core.Resource("releases"), name,
			errors.New("the UID in the request does not match, because the Release has been deleted and created again"))
	}
	return release, caller.GetName(), nil
}

func responseMeta(release *core.Release) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: release.Namespace, Name: release.Name, UID: release.UID}
}

// start stores a task, and returns its name.
func (r taskREST[P]) start(ctx context.Context, namespace string, task P) (string, error) {
	if err := r.checkLimit(ctx, namespace); err != nil {
		return "", err
	}
	task.SetNamespace(namespace)
	// The name cannot be guessed, because the jobs of a CI system are often the same user.
	task.SetName(string(uuid.NewUUID()))
	unreserve, err := r.reserve(ctx, int64(task.Size()), 0)
	if err != nil {
		return "", err
	}
	defer unreserve()
	_, err = r.tasks.Create(ctx, task, rest.ValidateAllObjectFunc, &metav1.CreateOptions{})
	return task.GetName(), err
}

// checkLimit deletes the expired tasks that it finds, because the controller manager does not while it is down.
func (r taskREST[P]) checkLimit(ctx context.Context, namespace string) error {
	list, err := r.tasks.List(ctx, &metainternal.ListOptions{Limit: maxTasks})
	if err != nil {
		return err
	}
	var count int
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if task := item.(P); time.Since(task.GetCreationTimestamp().Time) < r.lifetime || r.delete(ctx, task.GetName()) != nil {
			count++
		}
		return nil
	})
	if err != nil || count < maxTasks {
		return err
	}
	return apierrors.NewTooManyRequests(fmt.Sprintf(
		"namespace %q has %d %s requests in progress; try again later, and check that convoy's controller manager is running", namespace, count, r.noun), 1)
}

// collect returns a task, and deletes the task if it has been answered. inspect reports whether the caller may have the task's
// result, and whether that result is ready.
func (r taskREST[P]) collect(ctx context.Context, name string, inspect func(P) (allowed, answered bool)) (task P, err error) {
	stored, err := r.tasks.Get(ctx, name, &metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return task, err
	}
	var allowed, answered bool
	if err == nil {
		allowed, answered = inspect(stored.(P))
	}
	if !allowed {
		return task, apierrors.NewResourceExpired(fmt.Sprintf("the %s request has expired, has already been answered, or is not yours; send a new request", r.noun))
	}
	if answered {
		// If this fails, the task expires.
		_ = r.delete(ctx, name)
	}
	return stored.(P), nil
}

func (r taskREST[P]) delete(ctx context.Context, name string) error {
	_, _, err := r.tasks.Delete(ctx, name, rest.ValidateAllObjectFunc, &metav1.DeleteOptions{})
	return err
}
