package registry

import (
	"cmp"
	"fmt"
	"strings"

	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var triggerKind = kind[pullup.Trigger]{
	resource: pullup.SchemeGroupVersion.WithResource("triggers"),
	list:     &pullup.TriggerList{},
	desired:  func(trigger *pullup.Trigger) any { return trigger.Spec },
	prepare: func(trigger, _ *pullup.Trigger) {
		canonicalizeJSON(trigger.Spec.Schema)
		canonicalizeTriggerPatches(trigger.Spec.Patches)
	},
	validate: validation.ValidateTrigger,
	warn:     validation.WarningsForTrigger,
	columns: []column[pullup.Trigger]{
		{name: "Kinds", description: "The kinds of the objects that the Trigger creates.", cell: func(trigger *pullup.Trigger) string {
			return joinNames(trigger.Spec.Patches, func(patch pullup.TriggerPatch) string { return patch.Kind })
		}},
		{name: "Identity", description: "The ServiceAccount that creates the objects.", cell: func(trigger *pullup.Trigger) string {
			return cmp.Or(trigger.Spec.ServiceAccountName, "<deployer>")
		}},
		{name: "Resource Name", description: "The template for the name of each ResourceTemplate.", wide: true, cell: func(trigger *pullup.Trigger) string {
			return trigger.Spec.ResourceName
		}},
	},
}

var resourceTemplateKind = kind[pullup.ResourceTemplate]{
	maxSize:    maxDataObjectSize,
	resource:   pullup.SchemeGroupVersion.WithResource("resourcetemplates"),
	list:       &pullup.ResourceTemplateList{},
	desired:    func(template *pullup.ResourceTemplate) any { return template.Spec },
	copyStatus: func(to, from *pullup.ResourceTemplate) { to.Status = from.Status },
	prepare: func(template, old *pullup.ResourceTemplate) {
		canonicalizeTriggerPatches(template.Spec.Patches)
		if hasSameEvent(template, old) {
			template.Spec.Data = old.Spec.Data
		}
	},
	validate:       validation.ValidateResourceTemplate,
	validateUpdate: validation.ValidateResourceTemplateUpdate,
	columns: []column[pullup.ResourceTemplate]{
		{name: "Trigger", description: "The Trigger that the ResourceTemplate belongs to.", cell: triggerevent.TriggerName},
		{name: "Objects", description: "The number of objects that the ResourceTemplate manages.", cell: func(template *pullup.ResourceTemplate) string {
			return fmt.Sprint(len(template.Status.Active))
		}},
		conditionColumn(core.ConditionReady, templateConditions),
		{name: "Last Update", description: "The time since an object was last written.", cell: func(template *pullup.ResourceTemplate) string {
			return ageCell(template.Status.LastUpdateTime)
		}},
		messageColumn(templateConditions),
	},
}

func templateConditions(template *pullup.ResourceTemplate) []metav1.Condition {
	return template.Status.Conditions
}

var httpWebhookKind = kind[pullup.HTTPWebhook]{
	resource:   pullup.SchemeGroupVersion.WithResource("httpwebhooks"),
	list:       &pullup.HTTPWebhookList{},
	desired:    func(webhook *pullup.HTTPWebhook) any { return webhook.Spec },
	copyStatus: func(to, from *pullup.HTTPWebhook) { to.Status = from.Status },
	prepare: func(webhook, _ *pullup.HTTPWebhook) {
		canonicalizeJSON(webhook.Spec.Schema)
		canonicalizeTransforms(webhook.Spec.Triggers)
	},
	validate: validation.ValidateHTTPWebhook,
	warn:     validation.WarningsForHTTPWebhook,
	columns: webhookColumns(func(webhook *pullup.HTTPWebhook) (*pullup.WebhookSpec, *pullup.WebhookStatus) {
		return &webhook.Spec.WebhookSpec, &webhook.Status
	}),
}

var gitHubWebhookKind = kind[pullup.GitHubWebhook]{
	resource:   pullup.SchemeGroupVersion.WithResource("githubwebhooks"),
	list:       &pullup.GitHubWebhookList{},
	desired:    func(webhook *pullup.GitHubWebhook) any { return webhook.Spec },
	copyStatus: func(to, from *pullup.GitHubWebhook) { to.Status = from.Status },
	prepare:    func(webhook, _ *pullup.GitHubWebhook) { canonicalizeTransforms(webhook.Spec.Triggers) },
	validate:   validation.ValidateGitHubWebhook,
	warn:       validation.WarningsForGitHubWebhook,
	columns: append([]column[pullup.GitHubWebhook]{
		{name: "Repositories", description: "The repositories whose events are accepted.", cell: func(webhook *pullup.GitHubWebhook) string {
			return joinNames(webhook.Spec.Repositories, func(repository pullup.GitHubRepository) string { return repository.Name })
		}},
	}, webhookColumns(func(webhook *pullup.GitHubWebhook) (*pullup.WebhookSpec, *pullup.WebhookStatus) {
		return &webhook.Spec.WebhookSpec, &webhook.Status
	})...),
}

func webhookColumns[T any](parts func(*T) (*pullup.WebhookSpec, *pullup.WebhookStatus)) []column[T] {
	return []column[T]{
		{name: "Triggers", description: "The Triggers that the webhook fires.", cell: func(webhook *T) string {
			spec, _ := parts(webhook)
			return joinNames(spec.Triggers, func(trigger pullup.WebhookTrigger) string { return trigger.Name })
		}},
		{name: "Last Delivery", description: "The time since a call last reached a Trigger, or reported a push.", cell: func(webhook *T) string {
			if _, status := parts(webhook); len(status.Deliveries) > 0 {
				return ageCell(&status.Deliveries[len(status.Deliveries)-1].Time)
			}
			return ageCell(nil)
		}},
	}
}

func ageCell(timestamp *metav1.Time) string {
	if timestamp == nil {
		return "<none>"
	}
	return metatable.ConvertToHumanReadableDateType(*timestamp)
}

func joinNames[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ",")
}

func canonicalizeTriggerPatches(patches []pullup.TriggerPatch) {
	for i := range patches {
		_, values := triggerevent.Templates(&patches[i], nil)
		for _, part := range values {
			canonicalizeJSON(part.Value)
		}
	}
}

func canonicalizeTransforms(triggers []pullup.WebhookTrigger) {
	for _, trigger := range triggers {
		canonicalizeJSON(trigger.Transform)
	}
}

// hasSameEvent reports whether a write contains the same event as the stored object. It compares canonical JSON, because applying
// a patch can reformat numbers, for example from 1.10 to 1.1. For the same event the strategy keeps the stored bytes, so that
// templates print numbers exactly as they were sent.
func hasSameEvent(template, old *pullup.ResourceTemplate) bool {
	if template.Annotations[pullup.AnnotationFiredAt] != old.Annotations[pullup.AnnotationFiredAt] {
		return false
	}
	a, b := template.Spec.Data.Event.DeepCopy(), old.Spec.Data.Event.DeepCopy()
	canonicalizeJSON(a)
	canonicalizeJSON(b)
	return string(triggerevent.Raw(a)) == string(triggerevent.Raw(b))
}
