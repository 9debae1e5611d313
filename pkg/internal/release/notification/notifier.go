package notification

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

// The kinds that send notifications.
const (
	KindNotifier       = "Notifier"
	KindGlobalNotifier = "GlobalNotifier"
)

// Notifier is what a Notifier and a GlobalNotifier have in common. Its pointers point into the object.
type Notifier struct {
	*metav1.ObjectMeta
	Kind   string
	Spec   *extensions.NotifierSpec
	Status *extensions.NotifierStatus

	namespaceSelector *metav1.LabelSelector
}

// NotifierOf returns false if the object is neither a Notifier nor a GlobalNotifier.
func NotifierOf(obj any) (Notifier, bool) {
	switch obj := obj.(type) {
	case *extensions.Notifier:
		return Notifier{&obj.ObjectMeta, KindNotifier, &obj.Spec, &obj.Status, nil}, true
	case *extensions.GlobalNotifier:
		return Notifier{&obj.ObjectMeta, KindGlobalNotifier, &obj.Spec.NotifierSpec, &obj.Status, obj.Spec.NamespaceSelector}, true
	default:
		return Notifier{}, false
	}
}

// Party identifies the Notifier in a queue.
func (n Notifier) Party() extensions.NotificationParty {
	return extensions.NotificationParty{Kind: n.Kind, Namespace: n.Namespace, Name: n.Name, UID: n.UID}
}

// Selects reports whether the Notifier is told about a Release or a Fleet.
func (n Notifier) Selects(subject metav1.Object, namespaceLabels map[string]string) bool {
	isInScope := n.Namespace == subject.GetNamespace() || n.Kind == KindGlobalNotifier && matches(n.namespaceSelector, namespaceLabels)
	wantsKind, selector := n.WantsReleases(), n.Spec.ReleaseSelector
	if SubjectOf(subject).Kind == KindFleet {
		wantsKind, selector = n.WantsFleets(), n.Spec.FleetSelector
	}
	return isInScope && wantsKind && (selector == nil || matches(selector, subject.GetLabels()))
}

// WantsReleases is false if the Notifier lists only events of Fleets. The members of a Fleet then need no outbox and no queue.
func (n Notifier) WantsReleases() bool {
	return n.GitServer() != nil || len(n.Spec.Events) == 0 || n.listsAny(releaseEvents)
}

// WantsFleets is true only if the Notifier asks for Fleets. Otherwise its "if", its template and its receiver may expect a Release
// in every message.
func (n Notifier) WantsFleets() bool {
	return n.GitServer() == nil && (n.listsAny(fleetEvents) || len(n.Spec.Events) == 0 && n.Spec.FleetSelector != nil)
}

func (n Notifier) listsAny(events []extensions.NotificationEvent) bool {
	return slices.ContainsFunc(n.Spec.Events, func(event extensions.NotificationEvent) bool { return slices.Contains(events, event) })
}

func matches(selector *metav1.LabelSelector, values map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(values))
}

// Wants reports whether the Notifier's type, events and "if" accept a Message.
func (n Notifier) Wants(message Message) (bool, error) {
	if !n.wantsEvent(message.Event) {
		return false, nil
	}
	return n.evaluateIf(message, &expr.Meter{})
}

func (n Notifier) wantsEvent(event string) bool {
	isStatus := event == EventCommitStatus
	isListed := isStatus || len(n.Spec.Events) == 0 || slices.Contains(n.Spec.Events, extensions.NotificationEvent(event))
	return isStatus == (n.GitServer() != nil) && isListed
}

func (n Notifier) evaluateIf(message Message, meter *expr.Meter) (bool, error) {
	if n.Spec.If == "" {
		return true, nil
	}
	wanted, err := meter.Bool(n.Spec.If, Variables(message))
	if isMissingKey(err) {
		// As with a label selector, an object without the label does not match.
		return false, nil
	}
	return wanted, err
}

func isMissingKey(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no such key")
}

// CheckIf returns an error if an expression does not compile, or reads a field that no Message has. Wants could not tell such a
// field from a missing label.
func CheckIf(expression string) error {
	if err := expr.CheckBool(expression, VariableNames()...); err != nil {
		return err
	}
	// Only a Map reports what its expression reads.
	wrapped, err := expr.NewMap("{'value': ("+expression+"\n)}", VariableNames()...)
	if err != nil {
		return err
	}
	for _, path := range wrapped.Reads {
		if err := checkPath(path, Variables(Message{})); err != nil {
			return fmt.Errorf("the expression %w", err)
		}
	}
	return nil
}

// GitServer returns nil unless the Notifier sets commit statuses.
func (n Notifier) GitServer() *extensions.CommitStatusReceiver {
	return cmp.Or(n.Spec.Github, n.Spec.Gitlab, n.Spec.Gitea)
}

// Secrets returns the Secret keys that the receiver refers to, each with its namespace.
func (n Notifier) Secrets() (keys []extensions.SecretKeyReference) {
	add := func(ref *extensions.SecretKeyReference) {
		if ref != nil {
			keys = append(keys, n.Qualify(*ref))
		}
	}
	if chat := cmp.Or(n.Spec.Slack, n.Spec.Teams); chat != nil {
		add(&chat.URLRef)
	}
	if webhook := n.Spec.Webhook; webhook != nil {
		add(webhook.URLRef)
		add(webhook.SecretRef)
	}
	if server := n.GitServer(); server != nil {
		if add(server.TokenRef); server.App != nil {
			add(&server.App.PrivateKeyRef)
		}
	}
	return keys
}

// Qualify fills in the namespace of a reference. A namespaced Notifier can refer only to its own namespace.
func (n Notifier) Qualify(ref extensions.SecretKeyReference) extensions.SecretKeyReference {
	ref.Namespace = cmp.Or(n.Namespace, ref.Namespace)
	return ref
}

// PublicURL returns an address on the host that the Notifier connects to. It is empty if the address is in a Secret.
func (n Notifier) PublicURL() string {
	switch spec := n.Spec; {
	case spec.Webhook != nil:
		return spec.Webhook.URL
	case spec.Github != nil:
		if parsed, err := address.Parse(spec.Github.URL); spec.Github.URL == "" || err == nil && strings.EqualFold(parsed.Host, "github.com") {
			return "https://api.github.com"
		}
		return spec.Github.URL
	case spec.Gitlab != nil:
		return cmp.Or(spec.Gitlab.URL, "https://gitlab.com")
	case spec.Gitea != nil:
		return spec.Gitea.URL
	default:
		return ""
	}
}
