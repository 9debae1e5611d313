// Package target holds the clients and watches of target clusters. Each acts as one identity, its Cluster's.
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
	authorizationv1client "k8s.io/client-go/kubernetes/typed/authorization/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/convoy-release/convoy/pkg/internal/kube/target/stream"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// requestTimeout bounds every call but a watch, unless a Cluster says otherwise.
const requestTimeout = 30 * time.Second

// Target is a cluster as one identity sees it.
type Target struct {
	Core corev1client.CoreV1Interface
	// Installation tells this convoy from others that deliver to the cluster. It is empty on convoy's own.
	Installation string

	// cluster is the same for all Targets that are known to be one cluster, and empty for convoy's own.
	cluster string
	// retired ends, and the watches with it, when another Target is to take this one's place.
	retired context.Context
	// confined holds the resources that the identity may not watch across namespaces.
	confined sync.Map

	config        *rest.Config
	http          *http.Client
	dynamic       dynamic.Interface
	watcher       rest.Interface
	discovery     *discovery.DiscoveryClient
	authorization authorizationv1client.AuthorizationV1Interface

	kinds atomic.Pointer[kinds]

	capabilitiesMutex sync.Mutex
	capabilities      Capabilities
	capabilitiesAt    time.Time
}

// newTarget takes config.Timeout for all calls but watches.
func newTarget(retired context.Context, config *rest.Config) (*Target, error) {
	// A warning can quote a Secret, and would go to the log.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	endless := rest.CopyConfig(config)
	endless.Timeout = 0
	watcher, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(endless))
	if err != nil {
		return nil, err
	}
	t := &Target{retired: retired, config: config, watcher: watcher}
	if t.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	var dynamicErr, coreErr, discoveryErr, authorizationErr error
	t.dynamic, dynamicErr = dynamic.NewForConfigAndClient(config, t.http)
	t.Core, coreErr = corev1client.NewForConfigAndClient(config, t.http)
	t.discovery, discoveryErr = discovery.NewDiscoveryClientForConfigAndClient(config, t.http)
	t.authorization, authorizationErr = authorizationv1client.NewForConfigAndClient(config, t.http)
	return t, errors.Join(dynamicErr, coreErr, discoveryErr, authorizationErr, t.forgetKinds())
}

// ClusterKey is the same for all Targets that are known to be one cluster. It is empty for convoy's own cluster.
func (t *Target) ClusterKey() string {
	return t.cluster
}

// kinds is what discovery has told. The mapper takes long over each question, so its answers are kept.
type kinds struct {
	mapper meta.RESTMapper
	known  sync.Map // schema.GroupVersionKind to *meta.RESTMapping
}

// forgetKinds starts discovery afresh. The mapper learns of new kinds by itself, but not of those that go.
func (t *Target) forgetKinds() error {
	mapper, err := apiutil.NewDynamicRESTMapper(t.config, t.http)
	if err == nil {
		t.kinds.Store(&kinds{mapper: mapper})
	}
	return err
}

func (t *Target) mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	kinds := t.kinds.Load()
	if known, found := kinds.known.Load(kind); found {
		return known.(*meta.RESTMapping), nil
	}
	mapping, err := kinds.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err == nil {
		kinds.known.Store(kind, mapping)
	}
	return mapping, err
}

// anyMapping falls back on another version of the kind: an object outlives the version that it was applied in.
func (t *Target) anyMapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := t.mapping(kind)
	if meta.IsNoMatchError(err) {
		return t.kinds.Load().mapper.RESTMapping(kind.GroupKind())
	}
	return mapping, err
}

// Namespaced tells whether a kind lives in namespaces. One that the cluster lacks is taken to.
func (t *Target) Namespaced(kind schema.GroupVersionKind) (bool, error) {
	mapping, err := t.anyMapping(kind)
	if meta.IsNoMatchError(err) {
		return true, nil
	}
	return err == nil && isNamespaced(mapping), err
}

// CRDName returns the name that the CRD of a kind has, if the kind has one.
func (t *Target) CRDName(kind schema.GroupVersionKind) (string, error) {
	mapping, err := t.anyMapping(kind)
	if err != nil {
		return "", err
	}
	return mapping.Resource.GroupResource().String(), nil
}

// Writer returns the client that sends an object in exactly its version.
func (t *Target) Writer(ref manifest.Ref) (dynamic.ResourceInterface, error) {
	mapping, err := t.mapping(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return writer{scoped(t.dynamic, mapping, ref.Namespace)}, nil
}

// Client returns a client that reads, patches or deletes an object in whichever version is served.
func (t *Target) Client(ref manifest.Ref) (dynamic.ResourceInterface, error) {
	mapping, err := t.anyMapping(ref.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return scoped(t.dynamic, mapping, ref.Namespace), nil
}

func scoped(client dynamic.Interface, mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	if isNamespaced(mapping) {
		return client.Resource(mapping.Resource).Namespace(namespace)
	}
	return client.Resource(mapping.Resource)
}

// watch watches a resource in a namespace, or with none in all.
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

// IsAbsent is true of an error that means that an object, or its whole kind, is not there.
func IsAbsent(err error) bool {
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// IsUnreachable is true of an error that means that the cluster gave no answer, or no longer lets the identity in.
func IsUnreachable(err error) bool {
	_, transport := errors.AsType[*url.Error](err)
	return transport || errors.Is(err, context.DeadlineExceeded) || apierrors.IsUnauthorized(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsForbidden(err) && fromAuthorizer.MatchString(err.Error())
}

// fromAuthorizer tells a lack of rights from an admission policy's refusal, which has the same code.
var fromAuthorizer = regexp.MustCompile(`User ".*" cannot \w+ resource`)
