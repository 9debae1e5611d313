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

const marker = "MARKER-of-a-credential"

func TestRotatedCredentialsAreTakenUpInTheMiddleOfAHook(t *testing.T) {
	a := newApp(t)
	old, fresh := token(a.far, "old"), token(a.far, "fresh")
	front := a.connect(old)
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")
	require.Positive(t, front.countWatches(old, 0))

	a.store("token", fresh)
	a.Eventually("the watches to move", func() bool { return front.countWatches(old, 0) == 0 && front.countWatches(fresh, 0) > 0 })
	require.NoError(t, remote.Client.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: "old"}}))
	a.succeed(pod)
	a.AwaitReady(1)
	assert.EqualValues(t, 1, a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded).Attempt)
	assert.Zero(t, front.countWatches(old, 0))
}

func TestBadCredentialsAreNamedAndNeverQuoted(t *testing.T) {
	a := newApp(t)
	front := a.connect(marker)
	a.deployTo(clusterName, migration())
	a.awaitCluster(clusterName, core.ReasonUnreachable, "does not accept the credentials")
	a.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady)

	ran := filepath.Join(t.TempDir(), "ran")
	a.store("kubeconfig", fmt.Sprintf("users: [{name: %s, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: touch, args: [%s]}}}]", marker, ran))
	a.Create(a.newCluster("command", front.URL, front.ca(), byKubeconfig))
	a.awaitCluster("command", core.ReasonNoCredentials, "names a command")
	assert.NoFileExists(t, ran)
	a.assertNowhere(marker)

	// A proxy's refusal quotes the request.
	credential := token(a.far, "deployer")
	front.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadGateway)
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "refused: %s"}`, r.Header.Get("Authorization"))
		}
		return r.Method == http.MethodPatch
	}))
	a.store("token", credential)
	a.Stamp(&core.Cluster{}, clusterName)
	assert.Contains(t, a.AwaitReason(core.ConditionReady, core.ReasonDryRunFailed).Message, "refused: Bearer ***")
	a.assertNowhere(credential)

	elsewhere := newFront(t)
	elsewhere.intercept.Store(new(func(http.ResponseWriter, *http.Request) bool {
		t.Error("A redirect was followed")
		return true
	}))
	front.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		return true
	}))
	a.Stamp(&core.Cluster{}, clusterName)
	a.awaitCluster(clusterName, core.ReasonUnreachable, "responded with a redirect")
}

func TestSendingASecretToAClusterTakesTheRightToGetIt(t *testing.T) {
	a := newApp(t)
	a.Grant("ann", harness.Rule(core.GroupName, "clusters", "create"))
	config := rest.CopyConfig(host.Config)
	config.Impersonate.UserName = "ann"
	ann, err := client.New(config, client.Options{Scheme: a.Client.Scheme()})
	require.NoError(t, err)
	const refusal = `sending Secret "credentials" to a cluster requires permission to get it`

	cluster := a.newCluster(clusterName, remote.Config.Host, nil, byToken)
	require.ErrorContains(t, ann.Create(t.Context(), cluster), refusal)

	// She may impersonate nobody.
	rule := harness.Rule("", "secrets", "get")
	rule.ResourceNames = []string{secretName}
	a.Grant("ann", rule)
	a.Eventually("the Cluster to be admitted", func() bool {
		return ann.Create(t.Context(), a.newCluster("hers", remote.Config.Host, nil, byToken)) == nil
	})
}

func TestAnInvalidClusterIsRefusedWithEveryFault(t *testing.T) {
	a := newApp(t)
	cluster := a.newCluster(clusterName, strings.Replace(remote.Config.Host, "//", "//ann:"+marker+"@", 1), nil, byClientCert).DeepCopy()
	cluster.Spec.ServiceAccountName = "deployer"
	connection := cluster.Spec.Agentless
	connection.Auth.ClientCert.KeyRef = core.KeyReference{Name: secretName, Namespace: "other"}
	connection.ConnectionParameters = core.ConnectionParameters{Burst: new(int32(0)), Timeout: &metav1.Duration{}}
	err := a.Client.Create(t.Context(), cluster)
	for _, field := range []string{"serviceAccountName", "server", "keyRef.namespace", "keyRef.key", "qps", "burst", "timeout"} {
		require.ErrorContains(t, err, "."+field+": ")
	}
	assert.NotContains(t, err.Error(), marker)
}
