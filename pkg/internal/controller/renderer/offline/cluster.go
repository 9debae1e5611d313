package offline

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/convoy-release/convoy/pkg/internal/kube/target"
)

// Cluster is what the user says about the target cluster. It implements renderer.Discovery.
type Cluster struct {
	// KubeVersion defaults to the version that convoy's Kubernetes libraries are from.
	KubeVersion string
	// APIVersions are served in addition to Kubernetes' stable APIs.
	APIVersions []string
	// ClusterScoped lists custom kinds that have no namespace, as Kind.group.
	ClusterScoped []string
}

// clusterScopedKinds are the kinds of Kubernetes and convoy that have no namespace, by API group. No library has such a list.
var clusterScopedKinds = map[string][]string{
	"": {"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"extensions.convoy.kumodo.io":  {"GlobalHealthRuleSet", "GlobalNotifier", "NotificationQueue", "ReleasePolicy"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"StorageVersion"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "DeviceTaintRule", "ResourcePoolStatusRequest", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"storage.k8s.io":               {"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"StorageVersionMigration"},
}

// Namespaced treats an unknown kind as namespaced, as the controller manager does.
func (c Cluster) Namespaced(kind schema.GroupVersionKind) (bool, error) {
	return !slices.Contains(clusterScopedKinds[kind.Group], kind.Kind) && !slices.Contains(c.ClusterScoped, kind.GroupKind().String()), nil
}

// Capabilities does not use Helm's default APIs. Those have no kinds, and include beta versions that no cluster serves any more.
func (c Cluster) Capabilities(time.Time) (target.Capabilities, error) {
	apis := append([]string{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition", "apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService",
	}, c.APIVersions...)
	for kind := range scheme.Scheme.AllKnownTypes() {
		// The scheme knows this kind, so New cannot fail.
		object, _ := scheme.Scheme.New(kind)
		if _, isObject := object.(metav1.Object); isObject && !strings.Contains(kind.Version, "alpha") && !strings.Contains(kind.Version, "beta") {
			apis = append(apis, kind.GroupVersion().String(), kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return target.Capabilities{KubeVersion: c.KubeVersion, APIVersions: slices.Compact(apis)}, nil
}
