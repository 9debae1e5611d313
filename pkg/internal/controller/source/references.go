package source

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

const (
	secretKind    = "Secret"
	configMapKind = "ConfigMap"
)

// afterStart skips the objects that exist when the controller starts, because every source is polled then anyway.
var afterStart = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}

// refersTo reports whether a source reads the Secret or the ConfigMap with the given name.
func (v sourceInfo) refersTo(kind, name string) bool {
	if kind == secretKind {
		ref := identity.Credential(v.Auth)
		return ref != nil && ref.Name == name
	}
	ca, ssh := v.TLS.CAPublicCertRef, v.Auth.SSHKey
	return ca != nil && ca.Name == name || ssh != nil && ssh.KnownHostsRef.Name == name
}

// onReferenceChange returns a handler that marks and reconciles the sources that refer to a changed Secret or ConfigMap.
func (p *Poller) onReferenceChange(sourceKind upstream.Kind, referenceKind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		list := newList(sourceKind)
		// List fails only before the cache has started, and every source is polled after the start anyway.
		_ = p.client.List(ctx, list, client.InNamespace(changed.GetNamespace()), client.UnsafeDisableDeepCopy)
		p.mutex.Lock()
		defer p.mutex.Unlock()
		// EachListItem fails only for an object that is not a list.
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			src := infoOf(item.(client.Object))
			name := client.ObjectKeyFromObject(src.object)
			webhook, _ := identity.WebhookSecretOfSource(src.object)
			isForPolls, isForWebhook := src.refersTo(referenceKind, changed.GetName()), referenceKind == secretKind && webhook.Name == changed.GetName()
			if schedule := p.sources[key{sourceKind, name}]; schedule != nil && (isForPolls || isForWebhook) {
				schedule.referenceChanged = schedule.referenceChanged || isForPolls
				schedule.webhookChanged = schedule.webhookChanged || isForWebhook
				requests = append(requests, reconcile.Request{NamespacedName: name})
			}
			return nil
		})
		return requests
	})
}

// checkReferences makes a poll due if the source's credentials, CA or known hosts differ from those of the last poll. It compares
// the values, so that an operator that keeps writing the same wrong token to a Secret does not defeat the backoff.
func (p *Poller) checkReferences(ctx context.Context, key key, src sourceInfo) {
	p.mutex.Lock()
	schedule := p.scheduleOf(key)
	// A running poll may have read the old values, so the mark stays until that poll has finished.
	last, shouldCheck := schedule.last, schedule.referenceChanged && schedule.running == nil
	if shouldCheck {
		schedule.referenceChanged = false
	}
	p.mutex.Unlock()
	if !shouldCheck || last == nil {
		return
	}
	// A working source is not polled while its Secret is missing, because the Secret is probably being replaced.
	if remote, err := p.remote(ctx, src); remote == last.remote || err != nil && last.err == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	schedule.wantedSince = time.Now()
}
