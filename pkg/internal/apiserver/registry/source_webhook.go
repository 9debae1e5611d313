package registry

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

// installSource adds a kind of source to a group, with the subresource "webhook". That subresource changes only
// status.webhook.lastCallAt, so that convoy-webhook can ask for a poll without being allowed to write anything else.
func installSource[T any, P object[T]](group Group, builder Builder, kind *kind[T], status func(*T) *source.SourceStatus) error {
	store, err := install[T, P](group, builder, kind)
	if err != nil {
		return err
	}
	group[kind.resource.Resource+"/webhook"] = newFieldREST(store, newFieldStrategy[T, P](store, kind.resource, fieldRules[T]{
		name: "status",
		copy: func(to, from *T) {
			if calledAt := webhookStatusOf(status(from)).LastCallAt; calledAt != nil {
				status(to).Webhook = &source.WebhookStatus{Path: webhookStatusOf(status(to)).Path, LastCallAt: calledAt}
			}
		},
	}))
	return nil
}

func webhookStatusOf(status *source.SourceStatus) source.WebhookStatus {
	return ptr.Deref(status.Webhook, source.WebhookStatus{})
}

func sourceWebhookColumns[T any](status func(*T) *source.SourceStatus) []column[T] {
	return []column[T]{
		{name: "Webhook", description: "The path to call on convoy-webhook.", wide: true, cell: func(obj *T) string {
			return webhookStatusOf(status(obj)).Path
		}},
		{name: "Called", description: "The time since the last authenticated call to the webhook.", wide: true, cell: func(obj *T) string {
			switch webhook := status(obj).Webhook; {
			case webhook == nil:
				return ""
			case meta.IsStatusConditionFalse(status(obj).Conditions, identity.ConditionWebhookReady):
				return "secret missing"
			case webhook.LastCallAt == nil:
				return "never"
			default:
				return metatable.ConvertToHumanReadableDateType(metav1.NewTime(webhook.LastCallAt.Time)) + " ago"
			}
		}},
	}
}
