package apiserver

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var errCrashed = errors.New("the server crashed")

// crashingTransformer simulates a crash by failing every write after the first writesLeft writes.
type crashingTransformer struct {
	value.Transformer
	writesLeft int
}

func (c *crashingTransformer) TransformToStorage(ctx context.Context, data []byte, dataContext value.Context) ([]byte, error) {
	if c.writesLeft--; c.writesLeft < 0 {
		return nil, errCrashed
	}
	return c.Transformer.TransformToStorage(ctx, data, dataContext)
}

// prefixedOptionsGetter gives each resource its own key prefix.
type prefixedOptionsGetter storagebackend.Config

func (c prefixedOptionsGetter) GetRESTOptions(resource schema.GroupResource, _ runtime.Object) (generic.RESTOptions, error) {
	return generic.RESTOptions{StorageConfig: (*storagebackend.Config)(&c).ForResource(resource), ResourcePrefix: resource.Resource}, nil
}

func TestCompleteRestoreResumesAfterACrashAndRunsOnce(t *testing.T) {
	ctx := t.Context()
	store, err := etcd.Start(ctx, etcd.Config{Dir: t.TempDir(), NoFsync: true})
	require.NoError(t, err)
	t.Cleanup(store.Close)
	server := &crashingTransformer{identity.NewEncryptCheckTransformer(), 100}
	config := NewOptions().generic.Etcd.StorageConfig
	config.Transport.ServerList, config.Transformer = []string{store.Endpoint()}, server
	options := prefixedOptionsGetter(config)
	releases, closeReleases, err := generic.NewRawStorage(config.ForResource(core.Resource("releases")), newObject[core.Release], newObject[core.ReleaseList], "/releases")
	require.NoError(t, err)
	t.Cleanup(closeReleases)
	create := func(name string, suspend bool) {
		release := &core.Release{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Generation: 1}, Spec: core.ReleaseSpec{Suspend: suspend}}
		require.NoError(t, releases.Create(ctx, "/releases/shop/"+name, release, nil, 0))
	}
	restoredGenerations := func() map[string]int64 {
		var list core.ReleaseList
		require.NoError(t, releases.GetList(ctx, "/releases", storage.ListOptions{Recursive: true, Predicate: storage.Everything}, &list))
		found := map[string]int64{}
		for _, release := range list.Items {
			if protocol.Restored(&release) {
				found[release.Name] = release.Generation
			}
		}
		return found
	}
	create("a", false)
	create("b", false)
	create("suspended", true)

	server.writesLeft = 1
	require.ErrorIs(t, completeRestore(ctx, options, "first"), errCrashed)
	assert.Equal(t, map[string]int64{"a": 2}, restoredGenerations())

	server.writesLeft = 100
	require.NoError(t, completeRestore(ctx, options, "first"))
	create("later", false)
	require.NoError(t, completeRestore(ctx, options, "first"))
	assert.Equal(t, map[string]int64{"a": 2, "b": 2, "suspended": 1}, restoredGenerations())

	require.NoError(t, completeRestore(ctx, options, "second"))
	assert.Equal(t, map[string]int64{"a": 2, "b": 2, "suspended": 1, "later": 2}, restoredGenerations())
}
