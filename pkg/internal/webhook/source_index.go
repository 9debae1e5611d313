package webhook

import (
	"context"
	"net/http"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

var errSourcesUnavailable = httpError{http.StatusServiceUnavailable, "convoy-webhook cannot list the sources; see its log"}

// sourceIndex knows the webhook Secret of each source of one kind. It watches the sources, because a request to the API server
// for each call would let anyone cause load by calling with invented names.
type sourceIndex struct {
	resource string
	informer cache.SharedIndexInformer
	// start is called for each call, so that nothing is watched until the first call for this kind.
	start func()
}

// indexedSource is all that is kept of a source. Its secret is empty if the source has no webhook.
type indexedSource struct {
	metav1.ObjectMeta
	secret identity.SecretKey
}

// newSourceIndex returns an index that is kept up to date until ctx ends.
func newSourceIndex(ctx context.Context, api cache.Getter, resource string, example runtime.Object) *sourceIndex {
	informer := cache.NewSharedIndexInformer(cache.NewListWatchFromClient(api, resource, metav1.NamespaceAll, fields.Everything()), example, 0, nil)
	// SetTransform fails only for an informer that has been started.
	_ = informer.SetTransform(func(obj any) (any, error) {
		whole, isWhole := obj.(interface {
			metav1.Object
			runtime.Object
		})
		if !isWhole {
			return obj, nil
		}
		secret, _ := identity.WebhookSecretOfSource(whole)
		return &indexedSource{metav1.ObjectMeta{Namespace: whole.GetNamespace(), Name: whole.GetName(), ResourceVersion: whole.GetResourceVersion()}, secret}, nil
	})
	return &sourceIndex{resource: resource, informer: informer, start: sync.OnceFunc(func() { go informer.RunWithContext(ctx) })}
}

// secretOf returns the Secret key of a source's webhook. The key is empty if the source does not exist or has no webhook.
func (s *sourceIndex) secretOf(ctx context.Context, name cache.ObjectName) (identity.SecretKey, error) {
	s.start()
	if !cache.WaitForCacheSync(ctx.Done(), s.informer.HasSynced) {
		return identity.SecretKey{}, errSourcesUnavailable
	}
	obj, exists, err := s.informer.GetStore().GetByKey(name.String())
	if !exists {
		return identity.SecretKey{}, err
	}
	return obj.(*indexedSource).secret, nil
}
