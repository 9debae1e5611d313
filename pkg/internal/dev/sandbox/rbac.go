package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
)

// The sandbox renders the chart with this Helm release name and namespace.
const (
	releaseName = "convoy"
	namespace   = "convoy-system"
)

var applyOptions = metav1.ApplyOptions{FieldManager: "convoy-sandbox", Force: true}

// rbacKinds are the kinds that the sandbox applies from the chart. The value is true for a namespaced kind.
var rbacKinds = map[schema.GroupKind]bool{
	{Group: corev1.GroupName, Kind: "ServiceAccount"}:     true,
	{Group: rbacv1.GroupName, Kind: "Role"}:               true,
	{Group: rbacv1.GroupName, Kind: "RoleBinding"}:        true,
	{Group: rbacv1.GroupName, Kind: "ClusterRole"}:        false,
	{Group: rbacv1.GroupName, Kind: "ClusterRoleBinding"}: false,
}

// setUpRBAC applies the chart's RBAC objects, and writes a kubeconfig for the ServiceAccount of each of convoy's programs. If
// the chart is missing a permission, the program therefore fails in the sandbox as it would in a real installation.
func (s *sandbox) setUpRBAC(ctx context.Context) error {
	version, err := s.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	objects, err := renderRBAC(ctx, s.config.Chart, version.GitVersion)
	if err != nil {
		return fmt.Errorf("rendering the chart %s: %w", s.config.Chart, err)
	}

	if _, err := s.client.CoreV1().Namespaces().Apply(ctx, applycorev1.Namespace(namespace), applyOptions); err != nil {
		return err
	}
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		client := s.dynamic.Resource(resource).Namespace(object.GetNamespace())
		if _, err := client.Apply(ctx, object.GetName(), object, applyOptions); err != nil {
			return fmt.Errorf("applying the chart's %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}

	for _, program := range convoyPrograms {
		request, err := s.client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, program, &authenticationv1.TokenRequest{
			Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To(int64(pki.Validity.Seconds()))},
		}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("getting a token for %s: %w", program, err)
		}
		if err := s.cluster.WriteTokenKubeconfig(s.dir.kubeconfig(program), namespace, request.Status.Token); err != nil {
			return err
		}
	}
	return nil
}

// renderRBAC returns a chart's ServiceAccounts, roles and bindings.
func renderRBAC(ctx context.Context, chartPath, kubeVersion string) ([]*unstructured.Unstructured, error) {
	chart, err := loader.Load(chartPath)
	if err != nil {
		return nil, err
	}
	version, err := common.ParseKubeVersion(kubeVersion)
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	release := common.ReleaseOptions{Name: releaseName, Namespace: namespace, Revision: 1, IsInstall: true}
	// A sandbox has no tenants to isolate, so a Cluster without a ServiceAccount gets all permissions.
	overrides := map[string]any{"deployer": map[string]any{"clusterRole": "cluster-admin"}}
	values, err := chartutil.ToRenderValues(chart, overrides, release, capabilities)
	if err != nil {
		return nil, err
	}
	files, err := engine.Engine{}.RenderWithContext(ctx, chart, values)
	if err != nil {
		return nil, err
	}

	var objects []*unstructured.Unstructured
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		found, err := decodeRBAC(files[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func decodeRBAC(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		namespaced, wanted := rbacKinds[object.GroupVersionKind().GroupKind()]
		if !wanted {
			continue
		}
		if namespaced && object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		objects = append(objects, object)
	}
}
