package task

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// oneTask is a client for one DiffTask. A real server cannot be used, because it sets the creationTimestamp itself.
type oneTask struct {
	client.Client
	task    core.DiffTask
	deleted bool
}

func (o *oneTask) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	o.task.DeepCopyInto(into.(*core.DiffTask))
	return nil
}

func (o *oneTask) Delete(context.Context, client.Object, ...client.DeleteOption) error {
	o.deleted = true
	return nil
}

type managerWithClient struct {
	manager.Manager
	client client.Client
}

func (m managerWithClient) GetClient() client.Client    { return m.client }
func (m managerWithClient) GetAPIReader() client.Reader { return m.client }

func TestATaskThatNobodyCollectsIsDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		left        time.Duration
		result      *core.DiffResult
		wantDeleted bool
	}{
		"a result is kept until it expires": {5 * time.Minute, &core.DiffResult{}, false},
		"an expired result is deleted":      {0, &core.DiffResult{}, true},
		"an expired task is not answered":   {0, nil, true},
	} {
		server := &oneTask{task: core.DiffTask{Result: test.result}}
		server.task.CreationTimestamp = metav1.NewTime(time.Now().Add(test.left - protocol.DiffTaskLifetime))
		kind := Kind[*core.DiffTask]{
			Lifetime: protocol.DiffTaskLifetime, New: func() *core.DiffTask { return &core.DiffTask{} },
			IsAnswered: func(task *core.DiffTask) bool { return task.Result != nil },
		}
		c := controller[*core.DiffTask]{kind, &framework.Manager{Manager: managerWithClient{client: server}}}
		result, err := c.Reconcile(t.Context(), reconcile.Request{})
		require.NoError(t, err, name)
		assert.Equal(t, test.wantDeleted, server.deleted, name)
		assert.InDelta(t, test.left.Minutes(), result.RequeueAfter.Minutes(), 1, name)
	}
}
