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

func render(t *testing.T, namespace, valuesYAML string) (string, error) {
	return appIn(t, namespace).Helm("template", "convoy", chart, "--kube-version=1.34.0", values(t, valuesYAML))
}

func TestInvalidValuesAreRejected(t *testing.T) {
	for valuesYAML, wantErr := range map[string]string{
		`apiserver: {replicas: 2}`:                                          "needs storage.etcd.endpoints",
		`storage: {etcd: {endpoints: ["https://etcd:2379"]}}`:               "needs storage.etcd.tlsSecret",
		`storage: {etcd: {endpoints: ["http://etcd:2379"], tlsSecret: a}}`:  "/storage/etcd/endpoints/0",
		`certificate: {existingSecret: mine}`:                               "needs certificate.caBundle",
		`certificate: {existingSecret: mine, certManager: {enabled: true}}`: "set only one of",
		`allowedSourceHosts: ["https://git.example.com"]`:                   "/allowedSourceHosts/0",
		`apiserver: {hostNetwork: true, port: 10250}`:                       "the kubelet or kube-proxy listens on that port",
		`credentials: {plugins: [{name: a, protocol: execCredential}]}`:     "/credentials/plugins/0",
		`apiserver: {port: 443}`:                                            "/apiserver/port",
		`apiserver: {nodeSelector: [a]}`:                                    "/apiserver/nodeSelector",
		`hookExecutor: {hostNetwork: true}`:                                 "'hostNetwork' not allowed",
		`controllerManager: {extraArg: [--v=2]}`:                            "'extraArg' not allowed",
	} {
		_, err := render(t, convoyNamespace, valuesYAML)
		assert.ErrorContains(t, err, wantErr, valuesYAML)
	}
}

func TestNonDefaultValuesRenderObjectsThatTheClusterAccepts(t *testing.T) {
	createRestricted(appIn(t, "variants"))
	certificate, _, err := certutil.GenerateSelfSignedCertKey("convoy", nil, nil)
	require.NoError(t, err)
	caBundle, err := yaml.Marshal(string(certificate))
	require.NoError(t, err)

	for name, test := range map[string]struct {
		values           string
		want, wantAbsent []string
	}{
		"with an external etcd, replicas share no volume": {
			values:     `{apiserver: {replicas: 3}, storage: {etcd: {endpoints: ["https://a:2379", "https://b:2379"], tlsSecret: etcd}}}`,
			want:       []string{"--etcd-servers=https://a:2379,https://b:2379", "kind: PodDisruptionBudget"},
			wantAbsent: []string{"Recreate", "ersistentVolumeClaim"},
		},
		"the API server can listen on another port": {
			values:     `apiserver: {port: 10250}`,
			want:       []string{"--secure-port=10250", "containerPort: 10250"},
			wantAbsent: []string{"8443", "hostNetwork", "dnsPolicy"},
		},
		"values from before the port was a value still work": {
			values: `{checkCluster: null, credentials: null, apiserver: {port: null, hostNetwork: null, dnsPolicy: null}}`,
			want:   []string{"--secure-port=8443", "containerPort: 8443"},
		},
		"an existing PVC replaces the chart's PVC": {
			values:     `storage: {volume: {existingClaim: mine}}`,
			want:       []string{"claimName: mine"},
			wantAbsent: []string{"kind: PersistentVolumeClaim"},
		},
		"an existing certificate replaces the generated certificate": {
			values:     "certificate:\n existingSecret: mine\n caBundle: " + string(caBundle),
			want:       []string{"secretName: mine", "caBundle: LS0t"},
			wantAbsent: []string{"kind: Secret"},
		},
		"cert-manager injects the CA": {
			values:     `certificate: {certManager: {enabled: true}}`,
			want:       []string{"cert-manager.io/inject-ca-from: variants/convoy-apiserver", "secretName: convoy-apiserver-issued"},
			wantAbsent: []string{"kind: Secret", "caBundle"},
		},
		"the alerts are passed to Prometheus unchanged": {
			values: `metrics: {serviceMonitor: true, prometheusRule: true, labels: {release: prometheus}}`,
			want:   []string{"kind: ServiceMonitor", "alert: ConvoyGateBlocked", "{{ $labels.hook }}", `{"release":"prometheus"}`},
		},
		"sources can be restricted to certain hosts": {
			values: `allowedSourceHosts: [git.example.com, "*.example.org"]`,
			want:   []string{"--allowed-source-hosts=git.example.com,*.example.org"},
		},
		"Notifiers can be restricted to certain hosts": {
			values: `allowedNotifierHosts: [hooks.slack.com]`,
			want:   []string{"--allowed-notifier-hosts=hooks.slack.com"},
		},
		"credential plugins reach the API server and both controllers": {
			values: `credentials: {serviceAccountAnnotations: {example.com/role: convoy},
				plugins: [{name: eks, protocol: execCredential, command: /a, namespaces: ["*"], hosts: [eu.example.com]}]}`,
			want: []string{"--credential-plugins=", "name: convoy-credential-plugins", "example.com/role: convoy", "serviceaccounts/token"},
		},
		"the controllers can be denied tokens for ServiceAccounts": {
			values:     `credentials: {serviceAccountTokens: false}`,
			wantAbsent: []string{"serviceaccounts/token", "credential-plugins"},
		},
		"the deployer's binding is named after its role, because roleRef is immutable": {
			values: `deployer: {clusterRole: edit}`,
			want:   []string{`name: "convoy-deployer:edit"`},
		},
		"Triggers can be disabled": {
			values:     `triggers: {enabled: false}`,
			want:       []string{"name: v1alpha1.core.convoy.kumodo.io"},
			wantAbsent: []string{"pullup.dev", "convoy-webhook", "--triggers"},
		},
		"sources can have webhooks without Triggers": {
			values:     `{triggers: {enabled: false}, sourceWebhooks: {enabled: true}}`,
			want:       []string{"--triggers=false", "gitrepositories/webhook"},
			wantAbsent: []string{"pullup.dev", "--source-webhooks"},
		},
		"the webhooks of sources can be disabled": {
			values:     `sourceWebhooks: {enabled: false}`,
			want:       []string{"--source-webhooks=false", "githubwebhooks/status"},
			wantAbsent: []string{"gitrepositories/webhook", "--triggers=false"},
		},
		"convoy-webhook can have a default secret, and be restricted to certain Secrets": {
			values: `{triggers: {githubSecret: github, secretNames: [webhook], allowUnauthenticated: true}, webhook: {replicas: 2, env: [{name: A, value: b}]}}`,
			want:   []string{"name: GITHUB_SECRET", "name: A", `resourceNames: ["webhook"]`, "--allow-unauthenticated", "kind: PodDisruptionBudget"},
		},
		"aggregation into the built-in roles can be disabled": {
			values:     `roles: {aggregate: false}`,
			want:       []string{"name: convoy-viewer"},
			wantAbsent: []string{"aggregate-to"},
		},
		"Pods can have scheduling settings, and no fixed user and group IDs": {
			values: `{podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}, image: {pullSecrets: [{name: pull}]},
				hookExecutor: {nodeSelector: {pool: ops}, tolerations: [{operator: Exists}], priorityClassName: high}}`,
			want:       []string{"pool: ops", "operator: Exists", "priorityClassName: high", "name: pull"},
			wantAbsent: []string{"65532"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			manifests, err := render(t, "variants", strings.ReplaceAll(test.values, "\t", " "))
			require.NoError(t, err)
			for _, part := range test.want {
				assert.Contains(t, manifests, part)
			}
			for _, part := range test.wantAbsent {
				assert.NotContains(t, manifests, part)
			}
			checkFlags(t, manifests)
			// One RoleBinding is in kube-system, so kubectl must run without a namespace.
			command := appIn(t, "").KubectlCommand(withoutCustomResources(manifests),
				"apply", "--server-side", "--force-conflicts", "--dry-run=server", "--warnings-as-errors", "--filename=-")
			output, err := command.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}

// checkFlags checks that the program of each Deployment accepts the arguments that the chart gives it.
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
