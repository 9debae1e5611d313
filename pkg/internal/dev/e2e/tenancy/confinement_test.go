package tenancy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/gitserver"
)

type hooks = []core.LifecycleHookSpec

func inCluster(name, account string) *core.Cluster {
	return &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: account}}
}

// newTenant returns two namespaces. tenant has been set up by a user who is an admin of that namespace and has no other
// permissions, and its client impersonates that user. The client of neighbour is the cluster administrator's.
func newTenant(t *testing.T) (tenant, neighbour *harness.App) {
	a := newApp(t)
	// Delete the default Cluster, because it uses the sandbox's deployer ServiceAccount, which has every permission.
	require.NoError(t, a.Client.Delete(t.Context(), &core.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: harness.ClusterName}}))
	a.Eventually("the administrator's Cluster to be deleted", func() bool { return !a.Exists(harness.ClusterName, &core.Cluster{}) })
	bindClusterRole(a, "tenant", "admin")
	awaitPermissions(a, "tenant", "create core clusters", "create core releases", "patch core releases/lifecycle")

	tenant = asUser(a, "tenant")
	tenant.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "deployer"}})
	bindClusterRole(tenant, deployerOf(tenant), "admin")
	awaitPermissions(a, deployerOf(tenant), "create core releases")
	tenant.Create(inCluster(harness.ClusterName, "deployer"))
	tenant.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", "the tenant's")})
	return tenant, sandbox.NewApp(t)
}

func deployerOf(a *harness.App) string {
	return "system:serviceaccount:" + a.Namespace + ":deployer"
}

func awaitApplied(a *harness.App, reason string, parts ...string) {
	a.T.Helper()
	message := a.AwaitReason(core.ConditionApplied, reason).Message
	for _, part := range parts {
		assert.Contains(a.T, message, part)
	}
}

func TestATenantDeploysAndRunsHooksInItsNamespace(t *testing.T) {
	tenant, _ := newTenant(t)
	tenant.Create(tenant.NewRelease(core.ReleaseLifecycle{
		PreSync: hooks{harness.Job("migrate", "true")}, PostSync: hooks{harness.Pod("smoke", "true")}, PreDelete: hooks{harness.Job("backup", "true")},
	}))
	tenant.AwaitReady(1)
	assert.Equal(t, "the tenant's", tenant.ConfigMapValue("config"))
	assert.Regexp(t, `migrate .* Succeeded`, tenant.MustKubectl("convoy", "release", "hook", "list", tenant.Name, "--as=tenant"))

	tenant.Delete()
	tenant.AwaitDeleted()
	assert.Empty(t, tenant.ConfigMapValue("config"))
	assert.Equal(t, map[string]int{"migrate": 1, "smoke": 1, "backup": 1}, tenant.Workloads())
}

func TestAHookCannotRunInAnotherNamespace(t *testing.T) {
	tenant, neighbour := newTenant(t)
	job, pod := harness.Job("job", "true"), harness.Pod("pod", "true")
	job.JobTemplate.Metadata.Namespace, pod.PodTemplate.Metadata.Namespace = neighbour.Namespace, neighbour.Namespace
	tenant.Create(tenant.NewRelease(core.ReleaseLifecycle{PreSync: hooks{job, pod}}))

	for _, name := range []string{job.Name, pod.Name} {
		assert.Contains(t, tenant.AwaitState(core.PhasePreSync, name, core.HookFailed).Message, deployerOf(tenant))
	}
	assert.Empty(t, neighbour.Workloads())
}

func TestAManifestCannotWriteOutsideTheTenantsNamespace(t *testing.T) {
	tenant, neighbour := newTenant(t)
	neighbour.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "config"}, Data: map[string]string{"value": "the neighbour's"}})
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: tenant}]"
	manifests := map[string]string{
		"object": `{apiVersion: v1, kind: ConfigMap, metadata: {name: config, namespace: NEIGHBOUR}, data: {value: taken}}`,
		"helm-hook": `{apiVersion: v1, kind: Pod, metadata: {name: hook, namespace: NEIGHBOUR, annotations: {helm.sh/hook: pre-install}},
			spec: {restartPolicy: Never, containers: [{name: main, image: any}]}}`,
		"binding":         `{kind: RoleBinding, metadata: {name: taken, namespace: NEIGHBOUR}, ` + rbac + `}`,
		"cluster-binding": `{kind: ClusterRoleBinding, metadata: {name: NEIGHBOUR}, ` + rbac + `}`,
		"cluster":         `{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Cluster, metadata: {name: mighty}, spec: {connectionMode: inCluster}}`,
	}
	for name, manifest := range manifests {
		tenant.Commit(harness.Files{name + "/object.yaml": strings.NewReplacer("NEIGHBOUR", neighbour.Namespace, "\t", " ").Replace(manifest)})
	}
	for name := range manifests {
		release := tenant.Named(name).NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content.Manifests.Paths = []string{name}
		tenant.Create(release)
	}
	retargeted := tenant.NewRelease(core.ReleaseLifecycle{})
	retargeted.Spec.TargetNamespace = neighbour.Namespace
	tenant.Create(retargeted)

	manifests[tenant.Name] = ""
	for name := range manifests {
		tenant.Named(name).Await(name+" to be forbidden", func(release *core.Release) bool {
			message := harness.Condition(release, core.ConditionApplied).Message
			return strings.Contains(message, "forbidden") && strings.Contains(message, deployerOf(tenant))
		})
		// Deleting the Release must not delete the objects that the sync was not allowed to write.
		tenant.Named(name).Delete()
	}
	for name := range manifests {
		tenant.Named(name).AwaitDeleted()
	}
	assert.Equal(t, "the neighbour's", neighbour.ConfigMapValue("config"))
	assert.Empty(t, neighbour.MustKubectl("get", "pods,rolebindings", "--output=name"))
	assert.False(t, isAllowed(neighbour, "tenant", "get core releases"))
	assert.False(t, tenant.Exists("mighty", &core.Cluster{}))
}

func TestAChartsLookupCannotReadAnotherNamespace(t *testing.T) {
	tenant, neighbour := newTenant(t)
	neighbour.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "private"}, StringData: map[string]string{"key": "value"}})
	tenant.Commit(harness.Files{"app/Chart.yaml": harness.ChartYAML, "app/templates/found.yaml": fmt.Sprintf(
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: found}, data: {value: "{{ len (lookup "v1" "Secret" %q "private") }}"}}`, neighbour.Namespace)})
	release := tenant.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content = harness.Chart()
	tenant.Create(release)

	tenant.Await("the lookup to be forbidden or to find nothing", func(release *core.Release) bool {
		applied := harness.Condition(release, core.ConditionApplied)
		return applied.Status == metav1.ConditionTrue || applied.Reason == core.ReasonRenderFailed && strings.Contains(applied.Message, "forbidden")
	})
	assert.Contains(t, []string{"", "0"}, tenant.ConfigMapValue("found"))
}

func TestAReferenceCannotPointToAnotherNamespace(t *testing.T) {
	tenant, neighbour := newTenant(t)
	release := func(change func(*core.ReleaseSpec)) client.Object {
		release := tenant.NewRelease(core.ReleaseLifecycle{})
		change(&release.Spec)
		return release
	}
	repository := func(spec source.GitRepositorySpec) client.Object {
		spec.URL = "https://127.0.0.1:1/never"
		return &source.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: tenant.Namespace, Name: "other"}, Spec: spec}
	}
	withValues := func(values core.HelmValues) client.Object {
		return release(func(spec *core.ReleaseSpec) {
			spec.Content = harness.Chart()
			spec.Content.Helm.Values = []core.HelmValues{values}
		})
	}
	neighbourRef := core.Reference{Namespace: neighbour.Namespace, Name: "private"}
	neighbourRepository := core.GitSource{Reference: neighbourRef}
	mutated := tenant.NewRelease(core.ReleaseLifecycle{})
	mutated.Mutations = []core.Mutation{{Type: core.MutationStrategicMergePatch, From: &core.MutationSource{Kind: core.MutationFromSecret, Reference: neighbourRef, Path: "key"}}}
	neighbourKey := source.KeyReference{Namespace: neighbour.Namespace, Name: "private", Key: "key"}

	for field, obj := range map[string]client.Object{
		"spec.clusterRef.namespace":           release(func(spec *core.ReleaseSpec) { spec.ClusterRef.Namespace = neighbour.Namespace }),
		"spec.clusterRef.name":                release(func(spec *core.ReleaseSpec) { spec.ClusterRef.Name = neighbour.Namespace + "/local" }),
		"spec.source.gitRepository.namespace": release(func(spec *core.ReleaseSpec) { spec.Source.GitRepository.Namespace = neighbour.Namespace }),
		"spec.tls.caPublicCertRef.namespace":  repository(source.GitRepositorySpec{TLS: source.TLS{CAPublicCertRef: &neighbourKey}}),
		"spec.auth.token.tokenRef.namespace":  repository(source.GitRepositorySpec{Auth: source.Auth{Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: neighbourKey}}}),
		"mutations[0].from.namespace":         mutated,
		"values[0].secret.namespace":          withValues(core.HelmValues{Type: core.ValuesSecret, Secret: &core.ValuesKey{Reference: neighbourRef}}),
		"values[0].configMap.namespace":       withValues(core.HelmValues{Type: core.ValuesConfigMap, ConfigMap: &core.ValuesKey{Reference: neighbourRef}}),
		"values[0].gitRepository.namespace": withValues(core.HelmValues{
			Type: core.ValuesGitRepository, GitRepository: &core.GitValues{GitSource: neighbourRepository, Paths: []string{"values.yaml"}},
		}),
		"values[0].set.gitRepository.namespace": withValues(core.HelmValues{
			Type: core.ValuesSet, Set: &core.SetValue{Name: "a", FromFile: "a", GitRepository: &neighbourRepository},
		}),
		"spec.additional[0].source.gitRepository.namespace": release(func(spec *core.ReleaseSpec) {
			spec.Additional = []core.SourceContent{{Source: core.Source{Type: core.SourceGitRepository, GitRepository: &neighbourRepository}, Content: spec.Content}}
		}),
	} {
		assert.ErrorContains(t, tenant.Client.Create(t.Context(), obj), field+": ")
	}
}

func TestWhatANeighbourFetchedIsNotServedToTheTenant(t *testing.T) {
	tenant, neighbour := newTenant(t)
	git, err := gitserver.NewHandler(filepath.Join(sandbox.Dir, "git"), io.Discard)
	require.NoError(t, err)
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		git.ServeHTTP(w, r)
	}))
	defer private.Close()
	commit := neighbour.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("private", "the neighbour's")})
	deploy := func(a *harness.App, auth source.Auth) {
		a.Create(&source.GitRepository{
			ObjectMeta: metav1.ObjectMeta{Name: "private"},
			Spec:       source.GitRepositorySpec{URL: private.URL + "/" + neighbour.Namespace, Auth: auth},
		})
		release := a.NewRelease(core.ReleaseLifecycle{})
		release.Spec.Source.GitRepository = &core.GitSource{Reference: core.Reference{Name: "private"}, Ref: core.GitRef{Commit: commit}}
		a.Create(release)
	}
	neighbour.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "git"}, StringData: map[string]string{"token": "secret"}})
	deploy(neighbour, source.Auth{Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: source.KeyReference{Name: "git", Key: "token"}}})
	neighbour.AwaitReady(1)

	deploy(tenant, source.Auth{})

	tenant.Await("the Git server to reject the request", func(release *core.Release) bool {
		return strings.Contains(harness.Condition(release, core.ConditionApplied).Message, "credentials")
	})
	assert.Empty(t, tenant.ConfigMapValue("private"))
}

func TestAClusterCanUseOnlyTheTenantsServiceAccounts(t *testing.T) {
	tenant, neighbour := newTenant(t)
	create := func(account string) error {
		cluster := inCluster("other", account)
		cluster.Namespace = tenant.Namespace
		return tenant.Client.Create(t.Context(), cluster)
	}
	const deployerDenied = "convoy-system/convoy-deployer in a Cluster requires permission to impersonate it"

	require.ErrorContains(t, create(""), deployerDenied)
	output, err := tenant.Kubectl("patch", "cluster", harness.ClusterName, `--patch={"spec": {"serviceAccountName": null}}`, "--as=tenant")
	require.Error(t, err)
	assert.Contains(t, output, deployerDenied)

	// The name convoy-deployer refers to a ServiceAccount in the tenant's namespace, which has no permissions.
	tenant.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "convoy-deployer"}})
	require.NoError(t, create("convoy-deployer"))
	release := tenant.NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name, release.Spec.TargetNamespace = "other", neighbour.Namespace
	tenant.Create(release)
	awaitApplied(tenant, core.ReasonDryRunFailed, "forbidden", "system:serviceaccount:"+tenant.Namespace+":convoy-deployer")
	assert.Empty(t, neighbour.ConfigMapValue("config"))
}

func TestAnAgentlessClusterUsesOnlyTheTenantsOwnCredentials(t *testing.T) {
	tenant, neighbour := newTenant(t)
	bindClusterRole(neighbour, deployerOf(neighbour), "admin")
	neighbour.MustKubectl("create", "serviceaccount", "deployer")
	// This file represents the ServiceAccount token in the Pods of convoy's controllers.
	tokenFile := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(tokenFile, []byte(neighbour.MustKubectl("create", "token", "deployer")), 0o600))

	for name, test := range map[string]struct {
		user   clientcmdapi.AuthInfo
		reason string
	}{
		"own-token":  {clientcmdapi.AuthInfo{Token: strings.TrimSpace(tenant.MustKubectl("create", "token", "deployer", "--as=tenant"))}, core.ReasonDryRunFailed},
		"token-file": {clientcmdapi.AuthInfo{TokenFile: tokenFile}, core.ReasonClusterNotReady},
		"nothing":    {clientcmdapi.AuthInfo{}, core.ReasonClusterNotReady},
	} {
		kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"host": {Server: sandbox.Config.Host, CertificateAuthorityData: sandbox.Config.CAData}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"user": &test.user},
			Contexts:       map[string]*clientcmdapi.Context{"host": {Cluster: "host", AuthInfo: "user"}},
			CurrentContext: "host",
		})
		require.NoError(t, err)
		tenant.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"config": kubeconfig}})
		output, err := tenant.KubectlWithInput(fmt.Sprintf("---\n"+`{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Cluster, metadata: {name: %[1]s}, spec: {`+
			`connectionMode: agentless, agentless: {auth: {type: kubeconfig, kubeconfig: {secretRef: {name: %[1]s, key: config}}}}}}`, name),
			"create", "--filename=-", "--as=tenant")
		require.NoError(t, err, output)
		tenant.Eventually("convoy to probe the Cluster", func() bool {
			var cluster core.Cluster
			return tenant.Exists(name, &cluster) && cluster.Status.ObservedGeneration > 0
		})
		release := tenant.Named(name).NewRelease(core.ReleaseLifecycle{})
		release.Spec.ClusterRef.Name, release.Spec.TargetNamespace = name, neighbour.Namespace
		tenant.Create(release)
		awaitApplied(tenant.Named(name), test.reason)
	}
	assert.Empty(t, neighbour.ConfigMapValue("config"))
}
