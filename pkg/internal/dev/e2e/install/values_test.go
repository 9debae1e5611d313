package install

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func render(t *testing.T, namespace, given string) (string, error) {
	return helm(in(t, namespace), "template", "convoy", chart, "--kube-version=1.34.0", values(t, given))
}

func TestValuesThatCannotWorkAreRefused(t *testing.T) {
	for given, complaint := range map[string]string{
		`apiserver: {replicas: 2}`:                                          "needs storage.etcd.endpoints",
		`storage: {etcd: {endpoints: ["https://etcd:2379"]}}`:               "needs storage.etcd.tlsSecret",
		`storage: {etcd: {endpoints: ["http://etcd:2379"], tlsSecret: a}}`:  "/storage/etcd/endpoints/0",
		`certificate: {existingSecret: mine}`:                               "needs certificate.caBundle",
		`certificate: {existingSecret: mine, certManager: {enabled: true}}`: "set only one of",
		`allowedSourceHosts: ["https://git.example.com"]`:                   "/allowedSourceHosts/0",
		`controllerManager: {extraArg: [--v=2]}`:                            "'extraArg' not allowed",
	} {
		_, err := render(t, home, given)
		assert.ErrorContains(t, err, complaint, given)
	}
}

func TestOtherValuesGiveObjectsThatTheClusterAccepts(t *testing.T) {
	createRestricted(in(t, "variants"))
	authority, _, err := certutil.GenerateSelfSignedCertKey("convoy", nil, nil)
	require.NoError(t, err)
	caBundle, err := yaml.Marshal(string(authority))
	require.NoError(t, err)

	for name, test := range map[string]struct {
		values     string
		has, lacks []string
	}{
		"with an external etcd, replicas share no volume": {
			values: `{apiserver: {replicas: 3}, storage: {etcd: {endpoints: ["https://a:2379", "https://b:2379"], tlsSecret: etcd}}}`,
			has:    []string{"--etcd-servers=https://a:2379,https://b:2379", "kind: PodDisruptionBudget"},
			lacks:  []string{"Recreate", "ersistentVolumeClaim"},
		},
		"a claim of one's own replaces the chart's": {
			values: `storage: {volume: {existingClaim: mine}}`,
			has:    []string{"claimName: mine"},
			lacks:  []string{"kind: PersistentVolumeClaim"},
		},
		"a certificate of one's own replaces the chart's": {
			values: "certificate:\n existingSecret: mine\n caBundle: " + string(caBundle),
			has:    []string{"secretName: mine", "caBundle: LS0t"},
			lacks:  []string{"kind: Secret"},
		},
		"cert-manager injects the CA": {
			values: `certificate: {certManager: {enabled: true}}`,
			has:    []string{"cert-manager.io/inject-ca-from: variants/convoy-apiserver", "secretName: convoy-apiserver-issued"},
			lacks:  []string{"kind: Secret", "caBundle"},
		},
		"Prometheus is given the alerts as they are": {
			values: `metrics: {serviceMonitor: true, prometheusRule: true, labels: {release: prometheus}}`,
			has:    []string{"kind: ServiceMonitor", "alert: ConvoyGateBlocked", "{{ $labels.hook }}", `{"release":"prometheus"}`},
		},
		"sources can be held to some hosts": {
			values: `allowedSourceHosts: [git.example.com, "*.example.org"]`,
			has:    []string{"--allowed-source-hosts=git.example.com,*.example.org"},
		},
		"another role for the deployer is another binding, as an upgrade cannot change one": {
			values: `deployer: {clusterRole: edit}`,
			has:    []string{`name: "convoy-deployer:edit"`},
		},
		"Triggers can be left out": {
			values: `triggers: {enabled: false}`,
			has:    []string{"name: v1alpha1.core.convoy.kumodo.io"},
			lacks:  []string{"pullup.dev", "convoy-webhook", "--triggers"},
		},
		"the receiver can be given a secret, and held to some Secrets": {
			values: `{triggers: {githubSecret: github, secretNames: [webhook], allowUnauthenticated: true}, webhook: {replicas: 2, env: [{name: A, value: b}]}}`,
			has:    []string{"name: GITHUB_SECRET", "name: A", `resourceNames: ["webhook"]`, "--allow-unauthenticated", "kind: PodDisruptionBudget"},
		},
		"roles can be kept out of Kubernetes' own": {
			values: `roles: {aggregate: false}`,
			has:    []string{"name: convoy-viewer"},
			lacks:  []string{"aggregate-to"},
		},
		"Pods can be placed, and leave their IDs to the cluster": {
			values: `{podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}, image: {pullSecrets: [{name: pull}]},
				hookExecutor: {nodeSelector: {pool: ops}, tolerations: [{operator: Exists}], priorityClassName: high}}`,
			has:   []string{"pool: ops", "operator: Exists", "priorityClassName: high", "name: pull"},
			lacks: []string{"65532"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			manifests, err := render(t, "variants", strings.ReplaceAll(test.values, "\t", " "))
			require.NoError(t, err)
			for _, part := range test.has {
				assert.Contains(t, manifests, part)
			}
			for _, part := range test.lacks {
				assert.NotContains(t, manifests, part)
			}
			checkFlags(t, manifests)
			// One RoleBinding is in kube-system, so kubectl may be given no namespace.
			command := in(t, "").KubectlCommand(withoutCustomResources(manifests),
				"apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "--filename=-")
			output, err := command.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}

// checkFlags has each Deployment's program parse its arguments.
func checkFlags(t *testing.T, manifests string) {
	checked := 0
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if !strings.Contains(document, "\nkind: Deployment\n") {
			continue
		}
		var deployment appsv1.Deployment
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &deployment))
		container := deployment.Spec.Template.Spec.Containers[0]
		output, err := exec.Command(harness.Root("bin", container.Command[0]), append(container.Args, "--version")...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		checked++
	}
	assert.GreaterOrEqual(t, checked, 3)
}

var customResource = regexp.MustCompile(`(?m)^apiVersion: (cert-manager\.io|monitoring\.coreos\.com)/`)

func withoutCustomResources(manifests string) string {
	var kept []string
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if !customResource.MatchString(document) {
			kept = append(kept, document)
		}
	}
	return strings.Join(kept, "\n---\n")
}
