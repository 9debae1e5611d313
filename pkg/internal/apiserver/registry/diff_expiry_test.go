package registry

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestExpiredDiffTasksMakeRoomForNewOnes(t *testing.T) {
	c, tasks := newClient(t), served["difftasks"].(*genericregistry.Store)
	seed(c, "releases", newRelease())
	for i := range maxTasks {
		task := &core.DiffTask{ObjectMeta: storedMeta(fmt.Sprint("old-", i)), Spec: core.DiffTaskSpec{ReleaseName: "app", ReleaseUID: "uid", User: "ann"}}
		task.Namespace = c.namespace
		key, err := tasks.KeyFunc(c.ctx, task.Name)
		require.NoError(t, err)
		require.NoError(t, tasks.Storage.Create(c.ctx, key, task, tasks.New(), 0, false))
	}
	post := func(request core.DiffRequest) error {
		_, err := served["releases/diffrequest"].(rest.NamedCreater).Create(c.ctx, "app", &request, rest.ValidateAllObjectFunc, &metav1.CreateOptions{})
		return err
	}
	start := core.DiffRequest{Spec: core.DiffRequestSpec{Revision: "main"}}
	for range maxTasks {
		require.NoError(t, post(start))
	}
	assert.True(t, apierrors.IsTooManyRequests(post(start)))
	assert.True(t, apierrors.IsResourceExpired(post(core.DiffRequest{Continue: "old-0"})))
}
