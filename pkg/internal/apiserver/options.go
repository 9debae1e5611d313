package apiserver

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	endpointsopenapi "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	publicscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/admission"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// DefaultDataDir is where the embedded etcd keeps its data.
const DefaultDataDir = "/var/lib/convoy"

// minQuota leaves room for a few of the largest objects.
const minQuota = 16 << 20

// Options are the API server's flags.
type Options struct {
	generic       *genericoptions.RecommendedOptions
	dataDir       string
	quota         resource.QuantityValue
	restoreID     string
	record        string
	shutdownDelay time.Duration
	deployer      types.NamespacedName
	hosts         address.Hosts

	healthRules string

	scheme *runtime.Scheme
	codecs serializer.CodecFactory
}

// NewOptions returns the defaults.
func NewOptions() *Options {
	o := &Options{scheme: newScheme()}
	o.quota.Quantity = *resource.NewQuantity(etcd.DefaultQuota, resource.BinarySI)
	o.codecs = serializer.NewCodecFactory(o.scheme)
	o.generic = genericoptions.NewRecommendedOptions("/registry/convoy.kumodo.io", o.codecs.LegacyCodec(groupVersions...))
	o.generic.Etcd.DefaultStorageMediaType = runtime.ContentTypeProtobuf
	o.generic.SecureServing.BindPort = 8443
	// Each request has already passed the host's priority and fairness.
	o.generic.Features.EnablePriorityAndFairness = false
	// A right that was just granted should work on the next try.
	o.generic.Authorization.DenyCacheTTL = time.Second
	admission.Register(o.generic.Admission, &o.deployer)
	admission.RegisterSourceHosts(o.generic.Admission, &o.hosts)
	return o
}

// AddFlags adds the standard flags of an aggregated API server, and convoy's own.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.generic.AddFlags(flags)
	flags.StringVar(&o.healthRules, "default-health-rules", "", "A file with the spec that the GlobalHealthRuleSet "+defaultRuleSet+" is given at each start.")
	flags.StringVar(&o.dataDir, "data-dir", DefaultDataDir, "Where the embedded etcd keeps its data. It runs unless --etcd-servers is set.")
	flags.Var(&o.quota, "embedded-etcd-quota", "The size past which the embedded etcd takes no writes. Its disk needs twice that, and 1Gi.")
	flags.StringVar(&o.restoreID, "restore-id", "", "A new value declares that an external etcd has been restored. If the store has not seen the value, every Release is suspended before anything is served.")
	flags.StringVar(&o.record, "store-record", "", "The Lease on the host cluster, as namespace/name, by which the server notices a lost or rolled-back store; or "+noRecord+
		". If it is not set, the server uses "+defaultRecord+", and only warns if it may not.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay-duration", 0, "How long to go on serving after SIGTERM, with /readyz failing, so that requests can move to other replicas.")
	identity.AddDeployerFlag(flags, &o.deployer)
	o.hosts.AddFlag(flags)
}

func (o *Options) config(store *backend) (*genericserver.RecommendedConfig, error) {
	if err := o.generic.SecureServing.MaybeDefaultWithSelfSignedCerts("localhost", nil, nil); err != nil {
		return nil, fmt.Errorf("making a self-signed certificate: %w", err)
	}
	if err := o.fitAdmissionToHost(); err != nil {
		return nil, err
	}
	for _, resource := range uncached {
		o.generic.Etcd.WatchCacheSizes = append(o.generic.Etcd.WatchCacheSizes, resource.String()+"#0")
	}

	config := genericserver.NewRecommendedConfig(o.codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.BuildHandlerChainFunc = handlerChain(store.Refusal)
	namer := endpointsopenapi.NewDefinitionNamer(publicscheme.Scheme)
	config.OpenAPIConfig = genericserver.DefaultOpenAPIConfig(definitions, namer)
	config.OpenAPIV3Config = genericserver.DefaultOpenAPIV3Config(definitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIConfig.Info.Version = "convoy", version.Get()
	config.OpenAPIV3Config.Info.Title, config.OpenAPIV3Config.Info.Version = "convoy", version.Get()
	// Let go of the watches at shutdown, rather than wait a minute for them.
	config.ShutdownWatchTerminationGracePeriod = 2 * time.Second
	config.ShutdownDelayDuration = o.shutdownDelay
	if err := o.generic.ApplyTo(config); err != nil {
		return nil, err
	}
	config.RESTOptionsGetter = observedOptions{coreStorage{config.RESTOptionsGetter, o.coreCodec()}, store}
	// Admission has been given the host's authorizer as it is.
	config.Authorization.Authorizer = broadFirst(config.Authorization.Authorizer, o.deployer)
	return config, nil
}

// fitAdmissionToHost turns MutatingAdmissionPolicy off on a host that lacks it, where the plugin would refuse every write.
// If the host cannot be asked, that is an error: guessing could bypass its policies.
func (o *Options) fitAdmissionToHost() error {
	config, err := clientcmd.BuildConfigFromFlags("", o.generic.CoreAPI.CoreAPIKubeconfigPath)
	if err != nil {
		return fmt.Errorf("finding the host cluster: %w", err)
	}
	host, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	served, err := host.ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	if err != nil {
		return fmt.Errorf("asking the host cluster for its kinds of admission policy: %w", err)
	}
	if !slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Name == "mutatingadmissionpolicies" }) {
		klog.InfoS("The host serves no v1 MutatingAdmissionPolicy, so that plugin is off")
		o.generic.Admission.DisablePlugins = append(o.generic.Admission.DisablePlugins, mutating.PluginName)
	}
	return nil
}
