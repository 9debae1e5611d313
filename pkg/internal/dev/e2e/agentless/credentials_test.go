package agentless

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const secretMarker = "MARKER-of-a-credential"

func TestCredentialsCanBeRotatedWhileAHookRuns(t *testing.T) {
	a := newApp(t)
	old, fresh := token(a.target, "old"), token(a.target, "fresh")
	balancer := a.connect(old)
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")
	require.Positive(t, balancer.countWatches(old, 0))

	a.setSecretKey("token", fresh)
	a.Eventually("the watches to use the new token", func() bool { return balancer.countWatches(old, 0) == 0 && balancer.countWatches(fresh, 0) > 0 })
	require.NoError(t, remote.Client.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "old"}}))
	a.succeed(pod)
	a.AwaitReady(1)
	assert.EqualValues(t, 1, a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded).Attempt)
	assert.Zero(t, balancer.countWatches(old, 0))
}

func TestBadCredentialsAreReportedButNeverLeaked(t *testing.T) {
	a := newApp(t)
	balancer := a.connect(secretMarker)
	a.deployTo(clusterName, migration())
	a.awaitCluster(clusterName, core.ReasonUnreachable, "does not accept the credentials")
	a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady)

	ran := filepath.Join(t.TempDir(), "ran")
	a.setSecretKey("kubeconfig", fmt.Sprintf("users: [{name: %s, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: touch, args: [%s]}}}]", secretMarker, ran))
	a.Create(a.newCluster("command", balancer.URL, balancer.ca(), byKubeconfig))
	a.awaitCluster("command", core.ReasonNoCredentials, "names a command")
	assert.NoFileExists(t, ran)
	a.assertNotLeaked(secretMarker)

	// A proxy can include the request's credentials in its error. convoy must redact them.
	credential := token(a.target, "deployer")
	balancer.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "refused: %s"}`, r.Header.Get("Authorization"))
		}
		return r.Method == http.MethodPatch
	}))
	a.setSecretKey("token", credential)
	a.RequestReconcile(&core.Cluster{}, clusterName)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonDryRunFailed).Message, "refused: Bearer ***")
	a.assertNotLeaked(credential)

	elsewhere := newLoadBalancer(t)
	elsewhere.intercept.Store(new(func(http.ResponseWriter, *http.Request) bool {
		t.Error("A redirect was followed")
		return true
	}))
	balancer.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		return true
	}))
	a.RequestReconcile(&core.Cluster{}, clusterName)
	a.awaitCluster(clusterName, core.ReasonUnreachable, "responded with a redirect")
}

func TestSendingASecretToAClusterRequiresPermissionToGetIt(t *testing.T) {
	a := newApp(t)
	a.Grant("ann", harness.Rule(core.GroupName, "clusters", "create"))
	config := rest.CopyConfig(host.Config)
	config.Impersonate.UserName = "ann"
	ann, err := client.New(config, client.Options{Scheme: a.Client.Scheme()})
	require.NoError(t, err)
	const wantError = `sending Secret "credentials" to a cluster requires permission to get it`

	cluster := a.newCluster(clusterName, remote.Config.Host, nil, byToken)
	require.ErrorContains(t, ann.Create(t.Context(), cluster), wantError)

	// Permission to get the Secret is enough. An agentless Cluster requires no permission to impersonate.
	rule := harness.Rule("", "secrets", "get")
	rule.ResourceNames = []string{secretName}
	a.Grant("ann", rule)
	a.Eventually("the Cluster to be admitted", func() bool {
		return ann.Create(t.Context(), a.newCluster("allowed", remote.Config.Host, nil, byToken)) == nil
	})
}

func TestAnInvalidClusterIsRejectedWithAllOfItsErrors(t *testing.T) {
	a := newApp(t)
	cluster := a.newCluster(clusterName, strings.Replace(remote.Config.Host, "//", "//ann:"+secretMarker+"@", 1), nil, byClientCert).DeepCopy()
	cluster.Spec.ServiceAccountName = "deployer"
	connection := cluster.Spec.Agentless
	connection.Auth.ClientCert.KeyRef = core.KeyReference{Name: secretName, Namespace: "other"}
	connection.ConnectionParameters = core.ConnectionParameters{Burst: new(int32(0)), Timeout: &metav1.Duration{}}
	err := a.Client.Create(t.Context(), cluster)
	for _, field := range []string{"serviceAccountName", "server", "keyRef.namespace", "keyRef.key", "qps", "burst", "timeout"} {
		require.ErrorContains(t, err, "."+field+": ")
	}
	assert.NotContains(t, err.Error(), secretMarker)
}
