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
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
	"github.com/convoy-release/convoy/pkg/internal/util/version"
)

// DefaultDataDir is where the embedded etcd keeps its data.
const DefaultDataDir = "/var/lib/convoy"

// minQuota leaves space for a few objects of the maximum size.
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
	notifierHosts address.Hosts
	pluginFile    string
	policies      admission.PolicyStore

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
	// Each request has already passed API Priority and Fairness in the host cluster's kube-apiserver.
	o.generic.Features.EnablePriorityAndFairness = false
	// A permission that was just granted should work on the user's next attempt.
	o.generic.Authorization.DenyCacheTTL = time.Second
	admission.Register(o.generic.Admission, &o.deployer, &o.policies)
	admission.RegisterSourceHosts(o.generic.Admission, &o.hosts)
	admission.RegisterNotifierHosts(o.generic.Admission, &o.notifierHosts, &o.hosts)
	admission.RegisterCredentialPlugins(o.generic.Admission, &o.pluginFile)
	return o
}

// AddFlags adds the standard flags of an aggregated API server, and convoy's own.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.generic.AddFlags(flags)
	flags.StringVar(&o.healthRules, "default-health-rules", "",
		"Path to a YAML file with a GlobalHealthRuleSet spec. The server applies it to the GlobalHealthRuleSet "+defaultRuleSet+" at each start.")
	flags.StringVar(&o.dataDir, "data-dir", DefaultDataDir,
		"The directory in which the embedded etcd keeps its data. The embedded etcd runs unless --etcd-servers is set.")
	flags.Var(&o.quota, "embedded-etcd-quota",
		"The database size above which the embedded etcd rejects writes. The volume needs twice this size plus 1Gi.")
	flags.StringVar(&o.restoreID, "restore-id", "",
		"Set this to a new value after you restore an external etcd. The first time that the server starts with the value, "+
			"it suspends every Release before it serves any request.")
	flags.StringVar(&o.record, "store-record", "",
		"The Lease on the host cluster, as namespace/name, that the server uses to detect a lost or rolled-back store, or \""+noRecord+
			"\" to turn the check off. If this flag is not set, the server uses "+defaultRecord+
			", and only logs a warning if it has no permission to access that Lease.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay-duration", 0,
		"How long to keep serving after SIGTERM, with /readyz failing, so that requests can move to other replicas.")
	identity.AddDeployerFlag(flags, &o.deployer)
	o.hosts.AddFlag(flags)
	o.notifierHosts.AddNotifierFlag(flags)
	credential.AddFlag(flags, &o.pluginFile)
}

func (o *Options) config(store *backend) (*genericserver.RecommendedConfig, error) {
	if err := o.generic.SecureServing.MaybeDefaultWithSelfSignedCerts("localhost", nil, nil); err != nil {
		return nil, fmt.Errorf("creating a self-signed certificate: %w", err)
	}
	if err := o.disableUnsupportedAdmissionPlugins(); err != nil {
		return nil, err
	}
	for _, resource := range uncachedResources {
		o.generic.Etcd.WatchCacheSizes = append(o.generic.Etcd.WatchCacheSizes, resource.String()+"#0")
	}

	config := genericserver.NewRecommendedConfig(o.codecs)
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.BuildHandlerChainFunc = handlerChain(store.AwaitingRestoreErr)
	namer := endpointsopenapi.NewDefinitionNamer(publicscheme.Scheme)
	config.OpenAPIConfig = genericserver.DefaultOpenAPIConfig(definitions, namer)
	config.OpenAPIV3Config = genericserver.DefaultOpenAPIV3Config(definitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIConfig.Info.Version = "convoy", version.Get()
	config.OpenAPIV3Config.Info.Title, config.OpenAPIV3Config.Info.Version = "convoy", version.Get()
	// Close watches soon after shutdown begins, instead of waiting a minute for them to end.
	config.ShutdownWatchTerminationGracePeriod = 2 * time.Second
	config.ShutdownDelayDuration = o.shutdownDelay
	if err := o.generic.ApplyTo(config); err != nil {
		return nil, err
	}
	config.RESTOptionsGetter = observedOptions{coreStorage{config.RESTOptionsGetter, o.coreCodec()}, store}
	// ApplyTo has already passed the unwrapped authorizer to the admission plugins, so they always check the specific object.
	config.Authorization.Authorizer = clusterWideFirst(config.Authorization.Authorizer, o.deployer)
	return config, nil
}

// disableUnsupportedAdmissionPlugins turns off the MutatingAdmissionPolicy plugin if the host cluster does not serve that API,
// because the plugin would then reject every write. It returns an error if discovery fails, because guessing could bypass the
// host cluster's policies.
func (o *Options) disableUnsupportedAdmissionPlugins() error {
	config, err := clientcmd.BuildConfigFromFlags("", o.generic.CoreAPI.CoreAPIKubeconfigPath)
	if err != nil {
		return fmt.Errorf("loading the kubeconfig of the host cluster: %w", err)
	}
	host, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	served, err := host.ServerResourcesForGroupVersion("admissionregistration.k8s.io/v1")
	if err != nil {
		return fmt.Errorf("discovering the admission policy APIs of the host cluster: %w", err)
	}
	if !slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Name == "mutatingadmissionpolicies" }) {
		klog.InfoS("Turning off the MutatingAdmissionPolicy admission plugin, because the host cluster does not serve v1 of that API")
		o.generic.Admission.DisablePlugins = append(o.generic.Admission.DisablePlugins, mutating.PluginName)
	}
	return nil
}
