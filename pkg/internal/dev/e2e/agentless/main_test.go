// Package agentless tests delivery to a second real cluster. That cluster has no node, and convoy is not installed in it.
package agentless

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	// workers is small, so that a few Releases can occupy all workers.
	workers     = 2
	clusterName = "remote"
	secretName  = "credentials"
)

var host, remote harness.Sandbox

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == pluginArgument {
		runPlugin(os.Args[2])
		return
	}
	hostArgs, remoteArgs, err := setUpShortLivedCredentials()
	if err == nil {
		err = remote.Start(append(remoteArgs, "--node=none", "--without-convoy")...)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := harness.Run(m, &host, append(hostArgs, "--node=none",
		fmt.Sprint("--arg=convoy-controller-manager=--workers=", workers), fmt.Sprint("--arg=convoy-hook-executor=--workers=", workers),
		"--arg=convoy-controller-manager=--leader-elect=false", "--arg=convoy-hook-executor=--leader-elect=false",
		"--arg=convoy-controller-manager=--unreachable-deletion-timeout=2s")...)
	remote.Stop()
	os.RemoveAll(remote.Dir)
	os.Exit(code)
}

// app has a namespace with the same name in both clusters, and a repository that contains the ConfigMap "config".
type app struct {
	*harness.App
	// target is the same App, but with clients for the second cluster.
	target *harness.App
}

func newApp(t *testing.T) app {
	t.Parallel()
	onHost := host.NewApp(t)
	target := *onHost
	target.Sandbox = &remote
	require.NoError(t, remote.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: onHost.Namespace}}))
	a := app{onHost, &target}
	a.commit("v1")
	return a
}

func (a app) commit(value string) {
	a.Commit(harness.Files{"app/config.yaml": harness.ConfigMap("config", value)})
}

// token creates a ServiceAccount that has all permissions in the App's namespace and none elsewhere, and returns a token for it.
func token(a *harness.App, name string) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	a.Create(account)
	a.Grant("system:serviceaccount:"+a.Namespace+":"+name, harness.Rule("*", "*", "*"))
	request := &authenticationv1.TokenRequest{}
	require.NoError(a.T, a.Client.SubResource("token").Create(a.T.Context(), account, request))
	return request.Status.Token
}

// tokenWithClusterID is like token, but the ServiceAccount may also read the Namespace kube-system, whose UID is the cluster's ID.
func tokenWithClusterID(a *harness.App, name string) string {
	system, rule := *a, harness.Rule("", "namespaces", "get")
	system.Namespace = metav1.NamespaceSystem
	system.Grant("system:serviceaccount:"+a.Namespace+":"+name, rule)
	return token(a, name)
}

// adminConfig returns a sandbox's administrator credentials, with the contents of the certificate files embedded.
func adminConfig(t *testing.T, sandbox *harness.Sandbox) *rest.Config {
	config := rest.CopyConfig(sandbox.Config)
	require.NoError(t, rest.LoadTLSFiles(config))
	return config
}

func kubeconfig(config *rest.Config) string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf(`
current-context: one
contexts: [{name: one, context: {cluster: one, user: one}}]
clusters: [{name: one, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: one, user: {client-certificate-data: %s, client-key-data: %s}}]
`, config.Host, encode(config.CAData), encode(config.CertData), encode(config.KeyData))
}

func key(name string) core.KeyReference {
	return core.KeyReference{Name: secretName, Key: name}
}

var (
	byToken      = core.ClusterAuth{Type: core.ClusterAuthToken, Token: &core.ClusterTokenAuth{TokenRef: key("token")}}
	byKubeconfig = core.ClusterAuth{Type: core.ClusterAuthKubeconfig, Kubeconfig: &core.KubeconfigAuth{SecretRef: key("kubeconfig")}}
	byClientCert = core.ClusterAuth{Type: core.ClusterAuthClientCert, ClientCert: &core.ClientCertAuth{CertRef: key("tls.crt"), KeyRef: key("tls.key")}}
)

// setSecretKey sets a key in the Secret that the Clusters refer to.
func (a app) setSecretKey(key, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName}}
	if !a.Exists(secretName, secret) {
		a.Create(secret)
	}
	secret.StringData = map[string]string{key: value}
	require.NoError(a.T, a.Client.Update(a.T.Context(), secret))
}

func (a app) newCluster(name, server string, ca []byte, auth core.ClusterAuth) *core.Cluster {
	connection := &core.AgentlessConnection{Server: server, Auth: auth}
	if ca != nil {
		a.Create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name + "-ca"}, Data: map[string]string{"ca.crt": string(ca)}})
		connection.CAPublicCertRef = &core.KeyReference{Name: name + "-ca", Key: "ca.crt"}
	}
	return &core.Cluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: name},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: connection},
	}
}

// connect creates a Cluster that connects through a new load balancer and authenticates with the token.
func (a app) connect(token string) *loadBalancer {
	balancer := newLoadBalancer(a.T)
	a.setSecretKey("token", token)
	a.Create(a.newCluster(clusterName, balancer.URL, balancer.ca(), byToken))
	return balancer
}

func (a app) deployTo(cluster string, hooks core.ReleaseLifecycle) {
	release := a.NewRelease(hooks)
	release.Spec.ClusterRef.Name = cluster
	a.Create(release)
}

func (a app) patchCluster(patch string, args ...any) {
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: clusterName}}
	require.NoError(a.T, a.Client.Patch(a.T.Context(), cluster, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, patch, args...))))
}

// awaitCluster waits until a Cluster's Ready condition has the given reason, and its message contains partOfMessage.
func (a app) awaitCluster(name, reason, partOfMessage string) *core.Cluster {
	a.T.Helper()
	var cluster core.Cluster
	require.EventuallyWithT(a.T, func(t *assert.CollectT) {
		require.NoError(t, a.Client.Get(a.T.Context(), a.Key(name), &cluster))
		ready := meta.FindStatusCondition(cluster.Status.Conditions, core.ConditionReady)
		require.NotNil(t, ready)
		assert.Equal(t, []any{reason, cluster.Generation}, []any{ready.Reason, ready.ObservedGeneration}, ready.Message)
		assert.Contains(t, ready.Message, partOfMessage)
	}, harness.WaitTimeout, harness.PollInterval)
	return &cluster
}

// awaitPod waits until the Job with the given label, on the second cluster, has a Pod without scheduling gates.
// It returns that Pod.
func (a app) awaitPod(label, value string) *corev1.Pod {
	a.T.Helper()
	var pods corev1.PodList
	a.Eventually("a Pod on the second cluster", func() bool {
		var jobs batchv1.JobList
		require.NoError(a.T, remote.Client.List(a.T.Context(), &jobs, client.InNamespace(a.Namespace), client.MatchingLabels{label: value}))
		if len(jobs.Items) > 0 {
			require.Len(a.T, jobs.Items, 1)
			require.NoError(a.T, remote.Client.List(a.T.Context(), &pods, client.InNamespace(a.Namespace),
				client.MatchingLabels{batchv1.ControllerUidLabel: string(jobs.Items[0].UID)}))
		}
		return len(pods.Items) > 0 && len(pods.Items[0].Spec.SchedulingGates) == 0
	})
	return &pods.Items[0]
}

func (a app) succeed(pod *corev1.Pod) {
	a.target.SetPodStatus(pod, corev1.PodSucceeded, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
}

// assertNotLeaked asserts that a credential does not appear in any Cluster, Release, Event, HookRun or log of convoy.
func (a app) assertNotLeaked(credential string) {
	a.T.Helper()
	assert.NotContains(a.T, a.MustKubectl("get", "clusters,releases,events,hookruns", "--output=json"), credential)
	for _, program := range []string{"convoy-apiserver", "convoy-controller-manager", "convoy-hook-executor"} {
		log, err := os.ReadFile(filepath.Join(host.Dir, "logs", program+".log"))
		require.NoError(a.T, err)
		assert.NotContains(a.T, string(log), credential, program)
	}
}
