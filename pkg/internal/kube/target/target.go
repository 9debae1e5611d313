// Package target provides the clients and watches for target clusters, which are the clusters that Releases are deployed to.
// Every request is made with the identity that the Release's Cluster specifies.
package target

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	appsv1client "k8s.io/client-go/kubernetes/typed/apps/v1"
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	batchv1client "k8s.io/client-go/kubernetes/typed/batch/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/convoy-release/convoy/pkg/internal/kube/target/stream"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/fair"
)

// requestTimeout is the timeout of all requests except watches. An agentless Cluster can override it.
const requestTimeout = 30 * time.Second

// Target contains the clients for one cluster and one identity.
type Target struct {
	Core  corev1client.CoreV1Interface
	Apps  appsv1client.AppsV1Interface
	Batch batchv1client.BatchV1Interface
	// Installation distinguishes this convoy installation from others that deploy to the same cluster. It is the ID of the
	// cluster that convoy runs in, or empty if that is also the target cluster.
	Installation string

	// cluster is the value of ClusterKey.
	cluster string
	// watchCtx is cancelled when this Target is replaced or evicted, which stops its watches.
	watchCtx context.Context
	// namespacedOnly contains the resources that the identity may not watch in all namespaces at once.
	namespacedOnly sync.Map
	limit          *fair.Semaphore
	// isImpersonated is true for a ServiceAccount in the cluster that convoy runs in.
	isImpersonated bool

	config        *rest.Config
	http          *http.Client
	dynamic       dynamic.Interface
	metadata      metadata.Interface
	watcher       rest.Interface
	discovery     *discovery.DiscoveryClient
	authorization authorizationv1client.AuthorizationV1Interface

	mappings atomic.Pointer[mappingCache]

	capabilitiesMutex sync.Mutex
	capabilities      Capabilities
	capabilitiesAt    time.Time
}

// newTarget creates the clients. config.Timeout applies to all requests except watches.
func newTarget(watchCtx context.Context, config *rest.Config) (*Target, error) {
	// Warnings are discarded because they can quote a Secret, and would be written to the log.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	watchConfig := rest.CopyConfig(config)
	watchConfig.Timeout = 0
	watcher, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(watchConfig))
	if err != nil {
		return nil, err
	}
	t := &Target{watchCtx: watchCtx, config: config, watcher: watcher, limit: newLimit(defaultLimit)}
	if t.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	var dynamicErr, metadataErr, coreErr, appsErr, batchErr, discoveryErr, authorizationErr error
	t.dynamic, dynamicErr = dynamic.NewForConfigAndClient(config, t.http)
	t.metadata, metadataErr = metadata.NewForConfigAndClient(config, t.http)
	t.Core, coreErr = corev1client.NewForConfigAndClient(config, t.http)
	t.Apps, appsErr = appsv1client.NewForConfigAndClient(config, t.http)
	t.Batch, batchErr = batchv1client.NewForConfigAndClient(config, t.http)
	t.discovery, discoveryErr = discovery.NewDiscoveryClientForConfigAndClient(config, t.http)
	t.authorization, authorizationErr = authorizationv1client.NewForConfigAndClient(config, t.http)
	return t, errors.Join(dynamicErr, metadataErr, coreErr, appsErr, batchErr, discoveryErr, authorizationErr, t.resetMappings())
}

// ClusterKey returns a key that is equal for all Targets that are known to be the same cluster. It is empty for the
// cluster that convoy runs in.
func (t *Target) ClusterKey() string {
	return t.cluster
}

// QPS returns the limit on the requests per second that the Cluster sets, or 0 if it sets none.
func (t *Target) QPS() float64 {
	if t.config.RateLimiter == nil {
		return 0
	}
	return float64(t.config.RateLimiter.QPS())
}

// mappingCache caches the results of a RESTMapper, whose lookups are slow.
type mappingCache struct {
	mapper meta.RESTMapper
	cached sync.Map // schema.GroupVersionKind to *meta.RESTMapping
}

// resetMappings discards all discovery information. The mapper discovers new kinds by itself, but does not notice
// when a kind is removed.
func (t *Target) resetMappings() error {
	mapper, err := apiutil.NewDynamicRESTMapper(t.config, t.http)
	if err == nil {
		t.mappings.Store(&mappingCache{mapper: mapper})
	}
	return err
}

func (t *Target) mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	cache := t.mappings.Load()
	if cached, found := cache.cached.Load(kind); found {
		return cached.(*meta.RESTMapping), nil
	}
	mapping, err := cache.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil {
		cache.cached.Store(kind, mapping)
	}
	return mapping, err
}

// anyMapping returns the mapping of a kind, or of another version of the kind if the given version is not served. An object still
// exists after the version that it was applied in has been removed.
func (t *Target) anyMapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := t.mapping(kind)
	if meta.IsNoMatchError(err) {
		return t.mappings.Load().mapper.RESTMapping(kind.GroupKind())
	}
	return mapping, err
}

// Namespaced reports whether a kind is namespaced. A kind that the cluster does not serve is assumed to be namespaced.
func (t *Target) Namespaced(kind schema.GroupVersionKind) (bool, error) {
	mapping, err := t.anyMapping(kind)
	if meta.IsNoMatchError(err) {
		return true, nil
	}
	return err == nil && isNamespaced(mapping), err
}

// CRDName returns the name that the kind's CRD would have. It does not check that a CRD defines the kind.
func (t *Target) CRDName(kind schema.GroupVersionKind) (string, error) {
	mapping, err := t.anyMapping(kind)
	if err != nil {
		return "", err
	}
	return mapping.Resource.GroupResource().String(), nil
}

// Writer returns a client for exactly the API version of the Ref. Use it to send a manifest.
func (t *Target) Writer(ref manifest.Ref) (dynamic.ResourceInterface, error) {
	mapping, err := t.mapping(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return writer{scoped(t.dynamic, mapping, ref.Namespace)}, nil
}

// Client returns a client to read, patch or delete an object. It uses another API version if the Ref's version is not served.
func (t *Target) Client(ref manifest.Ref) (dynamic.ResourceInterface, error) {
	mapping, err := t.anyMapping(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return scoped(t.dynamic, mapping, ref.Namespace), nil
}

// Metadata reads only the metadata of an object, which saves decoding a large one.
func (t *Target) Metadata(ctx context.Context, ref manifest.Ref) (*metav1.PartialObjectMetadata, error) {
	mapping, err := t.anyMapping(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	if !isNamespaced(mapping) {
		ref.Namespace = ""
	}
	return t.metadata.Resource(mapping.Resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
}

func scoped(client dynamic.Interface, mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	if isNamespaced(mapping) {
		return client.Resource(mapping.Resource).Namespace(namespace)
	}
	return client.Resource(mapping.Resource)
}

// watch watches a resource in one namespace, or in all namespaces if namespace is empty.
func (t *Target) watch(ctx context.Context, mapping *meta.RESTMapping, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	resource, root := mapping.Resource, "apis"
	if resource.Group == "" {
		root = "api"
	}
	get := t.watcher.Get().AbsPath(root, resource.Group, resource.Version).NamespaceIfScoped(namespace, namespace != "" && isNamespaced(mapping)).Resource(resource.Resource)
	return stream.Watch(ctx, get, options)
}

func isNamespaced(mapping *meta.RESTMapping) bool {
	return mapping.Scope.Name() == meta.RESTScopeNameNamespace
}

// IsAbsent reports whether an error means that the object does not exist, or that the cluster does not serve its kind.
func IsAbsent(err error) bool {
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// IsUnreachable reports whether an error means that the cluster did not respond or is unavailable, or that the identity's
// credentials or permissions were not accepted.
func IsUnreachable(err error) bool {
	_, transport := errors.AsType[*url.Error](err)
	return transport || errors.Is(err, context.DeadlineExceeded) || apierrors.IsUnauthorized(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsForbidden(err) && authorizationDenied.MatchString(err.Error())
}

// authorizationDenied matches the message for a missing permission. A denial by an admission policy can have the
// same status code, 403.
var authorizationDenied = regexp.MustCompile(`User ".*" cannot \w+ resource`)
