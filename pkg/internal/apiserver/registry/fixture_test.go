package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/generic"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
)

// served is the storage of all API groups, by path. The tests share it, and each test has its own namespace.
// It uses an in-process etcd, because finalizers, preconditions and dry runs are implemented by the real storage layer.
var served = Group{}

func TestMain(m *testing.M) {
	if err := runWithStorage(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithStorage(m *testing.M) error {
	dir, err := os.MkdirTemp("", "registry-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	server, err := etcd.Start(context.Background(), etcd.Config{Dir: dir, NoFsync: true})
	if err != nil {
		return err
	}
	defer server.Close()

	builder := Builder{Typer: scheme.Scheme, Options: etcdOptions(server.Endpoint()), Reserve: reserve, RevisionCreated: func(*core.ReleaseRevision) {}}
	for _, build := range []func() (Group, error){builder.Core, builder.Source, builder.Extensions, builder.Pullup} {
		group, err := build()
		if err != nil {
			return err
		}
		maps.Copy(served, group)
	}
	m.Run()
	for _, storage := range served {
		storage.Destroy()
	}
	return nil
}

type etcdOptions string

func (endpoint etcdOptions) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	versions := schema.GroupVersions(scheme.Scheme.PrioritizedVersionsForGroup(resource.Group))
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), runtime.ContentTypeJSON)
	config := storagebackend.NewDefaultConfig("/registry", scheme.Codecs.CodecForVersions(format.Serializer, format.Serializer, versions, versions))
	config.Transport.ServerList = []string{string(endpoint)}
	return generic.RESTOptions{
		StorageConfig: config.ForResource(resource), Decorator: generic.UndecoratedStorage,
		ResourcePrefix: resource.Resource, EnableGarbageCollection: true,
	}, nil
}

type reserveKey struct{}

// reserve calls the ReserveFunc in the context, if a test has put one there.
func reserve(ctx context.Context, size, remaining int64) (func(), error) {
	if override, ok := ctx.Value(reserveKey{}).(ReserveFunc); ok {
		return override(ctx, size, remaining)
	}
	return func() {}, nil
}

// client sends requests as the user "ann" in a new namespace.
type client struct {
	t         *testing.T
	ctx       context.Context
	namespace string
}

var namespaces atomic.Int64

func newClient(t *testing.T) client {
	namespace := fmt.Sprint("test-", namespaces.Add(1))
	return client{t, request.WithUser(request.WithNamespace(t.Context(), namespace), &user.DefaultInfo{Name: "ann"}), namespace}
}

func storeOf(resource string) *genericregistry.Store {
	switch storage := served[resource].(type) {
	case revisionREST:
		return storage.Store
	case pullupREST:
		return storage.Store
	default:
		return storage.(mainREST).Store
	}
}

type apiObject interface {
	runtime.Object
	metav1.Object
}

// modified returns a copy of obj with the changes applied. It ignores nil changes.
func modified[T apiObject](obj T, changes ...func(T)) T {
	obj = obj.DeepCopyObject().(T)
	for _, change := range changes {
		if change != nil {
			change(obj)
		}
	}
	return obj
}

// seed stores an object as it is, without running the strategy, and returns the stored object.
func seed[T apiObject](c client, resource string, obj T) T {
	store, obj := storeOf(resource), modified(obj)
	obj.SetNamespace(c.namespace)
	key, err := store.KeyFunc(c.ctx, obj.GetName())
	require.NoError(c.t, err)
	stored := store.New()
	require.NoError(c.t, store.Storage.Create(c.ctx, key, obj, stored, 0, false))
	return stored.(T)
}

// get returns nil if the object does not exist.
func get[T any](c client, resource, name string) *T {
	obj, err := storeOf(resource).Get(c.ctx, name, &metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(c.t, err)
	return any(obj).(*T)
}

func (c client) release() *core.Release { return get[core.Release](c, "releases", "app") }

func (c client) create(resource string, obj apiObject) error {
	_, err := storeOf(resource).Create(c.ctx, obj.DeepCopyObject(), rest.ValidateAllObjectFunc, &metav1.CreateOptions{})
	return err
}

func (c client) update(path string, obj apiObject) error {
	return c.updateWith(path, obj, &metav1.UpdateOptions{})
}

func (c client) updateWith(path string, obj apiObject, options *metav1.UpdateOptions) error {
	_, _, err := served[path].(rest.Updater).Update(c.ctx, obj.GetName(), rest.DefaultUpdatedObjectInfo(obj),
		rest.ValidateAllObjectFunc, rest.ValidateAllObjectUpdateFunc, false, options)
	return err
}

func (c client) delete(resource, name string, options metav1.DeleteOptions) error {
	_, _, err := served[resource].(rest.GracefulDeleter).Delete(c.ctx, name, rest.ValidateAllObjectFunc, &options)
	return err
}

// outcome summarizes an error as its reason and its causes, such as "Invalid: spec.url FieldValueRequired". It is "" for nil.
func outcome(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil:
		return ""
	case !ok:
		return err.Error()
	case status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0:
		return string(status.ErrStatus.Reason)
	}
	var causes []string
	for _, cause := range status.ErrStatus.Details.Causes {
		causes = append(causes, strings.TrimSpace(cause.Field+" "+string(cause.Type)))
	}
	return string(status.ErrStatus.Reason) + ": " + strings.Join(causes, ", ")
}

func invalid(path string, errorType field.ErrorType) string {
	return "Invalid: " + path + " " + string(errorType)
}

const conflict = string(metav1.StatusReasonConflict)

var (
	longAgo   = metav1.Unix(1_000_000_000, 0)
	renderRef = "sha256:" + strings.Repeat("a", 64)
)

func rawJSON(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func storedMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, UID: "uid", Generation: 1, CreationTimestamp: longAgo}
}

// newRelease returns a valid Release named "app", as it is stored after it was created.
func newRelease(changes ...func(*core.Release)) *core.Release {
	release := &core.Release{ObjectMeta: storedMeta("app"), Spec: core.ReleaseSpec{
		ClusterRef: core.Reference{Name: "local"},
		Source:     core.Source{Type: core.SourceGitRepository, GitRepository: &core.GitSource{Reference: core.Reference{Name: "repo"}}},
		Content:    core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{Path: "chart"}},
	}}
	release.Finalizers = []string{core.Finalizer}
	return modified(release, changes...)
}

func withHook(name string) func(*core.Release) {
	return func(release *core.Release) {
		release.Lifecycle.PreSync = []core.LifecycleHookSpec{{
			Name: name, Type: core.HookPod, OnFailure: core.FailureFail, Cleanup: core.CleanupNever,
			PodTemplate: &core.LifecycleHookPodTemplate{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "busybox"}}}},
		}}
	}
}

func withAnnotation(key, value string) func(*core.Release) {
	return func(release *core.Release) { metav1.SetMetaDataAnnotation(&release.ObjectMeta, key, value) }
}

func withFinalizers(finalizers ...string) func(*core.Release) {
	return func(release *core.Release) { release.Finalizers = finalizers }
}

func withMutation(release *core.Release) {
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, WaveStrategy: &core.WaveStrategy{Wave: 1}}}
}

func withPin(release *core.Release) {
	release.Pin = &core.Pin{RenderRef: renderRef, Reason: "incident", PinnedBy: "bob", PinnedAt: &longAgo}
}

func suspended(release *core.Release) { release.Spec.Suspend = true }

func terminating(release *core.Release) {
	release.DeletionTimestamp, release.DeletionGracePeriodSeconds = &longAgo, new(int64(0))
}

// all combines several changes into one.
func all(changes ...func(*core.Release)) func(*core.Release) {
	return func(release *core.Release) { *release = *modified(release, changes...) }
}
