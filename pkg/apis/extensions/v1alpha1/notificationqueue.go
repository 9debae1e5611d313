package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// NotificationQueue contains the notifications about one Release or Fleet that have not been delivered yet. Its name is the UID of
// that object. It is cluster-scoped, so that it outlasts the object's namespace. NotificationQueues are internal bookkeeping of
// convoy. Give no user access to them, because whoever can write one can send any message through any Notifier.
type NotificationQueue struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec is the content of the queue.
	Spec NotificationQueueSpec `json:"spec"`
}

// NotificationQueueSpec is the content of a NotificationQueue.
type NotificationQueueSpec struct {
	// Subject is the object that the notifications are about.
	Subject NotificationParty `json:"subject"`
	// Taken is the number of the last notification that was taken from the subject's outbox.
	// +optional
	Taken int64 `json:"taken,omitempty"`
	// Entries are the notifications to deliver, oldest first.
	// +optional
	// +listType=atomic
	Entries []QueuedNotification `json:"entries,omitempty"`
	// OnDeletion is the notification that is added to the entries when the subject no longer exists.
	// +optional
	OnDeletion *QueuedNotification `json:"onDeletion,omitempty"`
	// Dropped counts the notifications that were dropped, until the status of their Notifier has counted them.
	// +optional
	// +listType=atomic
	Dropped []DroppedNotifications `json:"dropped,omitempty"`
}

// NotificationParty identifies the subject or a recipient of notifications.
type NotificationParty struct {
	// Kind is the kind of the object.
	Kind string `json:"kind"`
	// Namespace is the namespace of the object. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name is the name of the object.
	Name string `json:"name"`
	// UID is the UID of the object.
	UID types.UID `json:"uid"`
}

// QueuedNotification is a notification that at least one recipient has not accepted yet.
type QueuedNotification struct {
	// ID is the ID of the message.
	ID string `json:"id"`
	// QueuedAt is the time when the notification was added to the entries.
	// +optional
	QueuedAt metav1.Time `json:"queuedAt,omitempty"`
	// Recipients are the Notifiers and GlobalNotifiers that still have to deliver the notification.
	// +optional
	// +listType=atomic
	Recipients []NotificationParty `json:"recipients,omitempty"`
	// Content is the encoded notification.
	Content string `json:"content"`
}

// DroppedNotifications counts the notifications that one recipient will never deliver.
type DroppedNotifications struct {
	// Recipient is the Notifier or the GlobalNotifier.
	Recipient NotificationParty `json:"recipient"`
	// Count is the number of notifications.
	Count int64 `json:"count"`
	// Reason says why the last of them was dropped.
	Reason string `json:"reason"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// NotificationQueueList is a list of NotificationQueues.
type NotificationQueueList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of NotificationQueues.
	Items []NotificationQueue `json:"items"`
}
