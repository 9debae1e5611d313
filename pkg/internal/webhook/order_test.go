package webhook

import (
	"context"
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	pullupclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
)

// fakeAPI stores one GitHubWebhook and at most one ResourceTemplate.
type fakeAPI struct {
	pullupclient.PullupV1beta1Interface
	webhook  pullup.GitHubWebhook
	template *pullup.ResourceTemplate
	version  int
	// beforeWrite is called once, before the next write to the ResourceTemplate.
	beforeWrite func()
}

type fakeWebhooks struct {
	pullupclient.GitHubWebhookInterface
	api *fakeAPI
}

type fakeTemplates struct {
	pullupclient.ResourceTemplateInterface
	api *fakeAPI
}

func (f *fakeAPI) GitHubWebhooks(string) pullupclient.GitHubWebhookInterface {
	return fakeWebhooks{api: f}
}

func (f *fakeAPI) ResourceTemplates(string) pullupclient.ResourceTemplateInterface {
	return fakeTemplates{api: f}
}

func (f fakeWebhooks) Get(context.Context, string, metav1.GetOptions) (*pullup.GitHubWebhook, error) {
	return f.api.webhook.DeepCopy(), nil
}

func (f fakeWebhooks) UpdateStatus(_ context.Context, webhook *pullup.GitHubWebhook, _ metav1.UpdateOptions) (*pullup.GitHubWebhook, error) {
	f.api.webhook = *webhook
	return webhook, nil
}

func (f fakeTemplates) Get(context.Context, string, metav1.GetOptions) (*pullup.ResourceTemplate, error) {
	if f.api.template == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
	}
	return f.api.template.DeepCopy(), nil
}

func (f fakeTemplates) Create(_ context.Context, template *pullup.ResourceTemplate, _ metav1.CreateOptions) (*pullup.ResourceTemplate, error) {
	return template, f.api.replace(new(""), template)
}

func (f fakeTemplates) Update(_ context.Context, template *pullup.ResourceTemplate, _ metav1.UpdateOptions) (*pullup.ResourceTemplate, error) {
	return template, f.api.replace(&template.ResourceVersion, template)
}

func (f fakeTemplates) Delete(_ context.Context, _ string, options metav1.DeleteOptions) error {
	return f.api.replace(options.Preconditions.ResourceVersion, nil)
}

func (f *fakeAPI) replace(wantVersion *string, template *pullup.ResourceTemplate) error {
	if before := f.beforeWrite; before != nil {
		f.beforeWrite = nil
		before()
	}
	var version string
	if f.template != nil {
		version = f.template.ResourceVersion
	}
	if wantVersion != nil && *wantVersion != version {
		return apierrors.NewConflict(schema.GroupResource{}, "", assert.AnError)
	}
	if f.template = template; template != nil {
		f.version++
		template.ResourceVersion = fmt.Sprint(f.version)
	}
	return nil
}

func TestANewerEventOnAnotherReplicaWins(t *testing.T) {
	for name, test := range map[string]struct {
		exists       bool
		older, newer pullup.Action
		// want is the event in the ResourceTemplate: 2 is the older event and 3 the newer one. It is empty if there is none.
		want string
	}{
		"an update does not move back":           {true, pullup.ActionApply, pullup.ActionApply, "3"},
		"an update does not revive":              {true, pullup.ActionApply, pullup.ActionDelete, ""},
		"a create does not revive":               {false, pullup.ActionApply, pullup.ActionDelete, ""},
		"a create does not move back":            {false, pullup.ActionApply, pullup.ActionApply, "3"},
		"a delete does not remove a newer event": {true, pullup.ActionDelete, pullup.ActionApply, "3"},
		"a newer update cannot replace a create": {false, pullup.ActionCreate, pullup.ActionUpdate, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			api := &fakeAPI{}
			send := func(action pullup.Action, second int64) {
				position := triggerevent.Position{LatestEvent: pullup.LatestEvent{Time: metav1.Unix(second, 0), Action: action}}
				_, err := newReceiver(&Options{}, api, nil, prometheus.NewRegistry()).writeInOrder(t.Context(), writeRequest{
					trigger: &pullup.Trigger{}, action: action, event: fmt.Append(nil, second), order: &eventOrder{&api.webhook, position},
				})
				require.NoError(t, err)
			}
			if test.exists {
				send(pullup.ActionApply, 1)
			}
			api.beforeWrite = func() { send(test.newer, 3) }
			send(test.older, 2)
			var got string
			if api.template != nil {
				got = string(api.template.Spec.Data.Event.Raw)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
