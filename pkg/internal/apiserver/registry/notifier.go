package registry

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

var notifierKind = withNotifierRules(kind[extensions.Notifier]{
	resource: extensions.SchemeGroupVersion.WithResource("notifiers"),
	list:     &extensions.NotifierList{},
	desired:  func(notifier *extensions.Notifier) any { return notifier.Spec },
	validate: validation.ValidateNotifier,
})

var globalNotifierKind = withNotifierRules(kind[extensions.GlobalNotifier]{
	resource:      extensions.SchemeGroupVersion.WithResource("globalnotifiers"),
	list:          &extensions.GlobalNotifierList{},
	clusterScoped: true,
	desired:       func(notifier *extensions.GlobalNotifier) any { return notifier.Spec },
	validate:      validation.ValidateGlobalNotifier,
})

// withNotifierRules adds what Notifiers and GlobalNotifiers have in common.
func withNotifierRules[T any](k kind[T]) kind[T] {
	view := func(obj *T) notification.Notifier {
		notifier, _ := notification.NotifierOf(obj)
		return notifier
	}
	conditions := func(obj *T) []metav1.Condition { return view(obj).Status.Conditions }

	// The author decides which logs are sent, so no client may set it.
	k.copyStatus = func(to, from *T) {
		author := view(to).Status.Author
		*view(to).Status = *view(from).Status
		view(to).Status.Author = author
	}
	k.recordUser = func(ctx context.Context, obj, old *T) {
		status := view(obj).Status
		if status.Author = view(old).Status.Author; equality.Semantic.DeepEqual(k.desired(obj), k.desired(old)) {
			return
		}
		status.Author = nil
		if caller, ok := request.UserFrom(ctx); ok && view(obj).Spec.IncludeLogs {
			status.Author = &extensions.NotifierAuthor{User: caller.GetName(), Groups: caller.GetGroups()}
		}
	}
	k.warn = func(obj *T) []string { return validation.WarningsForNotifier(view(obj).Spec) }
	k.columns = []column[T]{
		{name: "Type", description: "The kind of receiver.", cell: func(obj *T) string { return string(view(obj).Spec.Type) }},
		conditionColumn(core.ConditionReady, conditions),
		{name: "Backlog", description: "The number of notifications that are waiting.", cell: func(obj *T) string { return fmt.Sprint(view(obj).Status.Backlog) }},
		{name: "Dropped", description: "The number of notifications that will never be delivered.", cell: func(obj *T) string {
			return fmt.Sprint(view(obj).Status.Dropped)
		}},
		{name: "Last Error", description: "The most recent error.", wide: true, cell: func(obj *T) string { return view(obj).Status.LastError }},
	}
	return k
}

var notificationQueueKind = kind[extensions.NotificationQueue]{
	resource:      extensions.SchemeGroupVersion.WithResource("notificationqueues"),
	list:          &extensions.NotificationQueueList{},
	clusterScoped: true,
	desired:       func(*extensions.NotificationQueue) any { return nil },
	validate:      validation.ValidateNotificationQueue,
	columns: []column[extensions.NotificationQueue]{
		{name: "Subject", description: "The object that the notifications are about.", cell: func(queue *extensions.NotificationQueue) string {
			return queue.Spec.Subject.Namespace + "/" + queue.Spec.Subject.Name
		}},
		{name: "Entries", description: "The number of notifications that are waiting.", cell: func(queue *extensions.NotificationQueue) string {
			return fmt.Sprint(len(queue.Spec.Entries))
		}},
	},
}

// installNotifiers serves NotificationQueues outside the category "convoy". No user may list them, so "kubectl get convoy" would fail.
func installNotifiers(group Group, builder Builder) error {
	_, localErr := install(group, builder, &notifierKind)
	_, globalErr := install(group, builder, &globalNotifierKind)
	queues, queueErr := install(group, builder, &notificationQueueKind)
	group[notificationQueueKind.resource.Resource] = queues
	return errors.Join(localErr, globalErr, queueErr)
}
