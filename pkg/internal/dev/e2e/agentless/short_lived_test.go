package agentless

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	execv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func byServiceAccount(name, audience string) core.ClusterAuth {
	return core.ClusterAuth{Type: core.ClusterAuthServiceAccountToken, ServiceAccountToken: &core.ServiceAccountTokenAuth{ServiceAccountName: name, Audience: audience}}
}

func byPlugin(name string) core.ClusterAuth {
	return core.ClusterAuth{Type: core.ClusterAuthPlugin, Plugin: &core.ClusterPluginAuth{Name: name}}
}

// trustAccount creates a ServiceAccount in the host, and gives it all permissions in the App's namespace of the second cluster.
func (a app) trustAccount(name string) {
	keys, err := host.Kube.Discovery().RESTClient().Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "*/*").DoRaw(a.T.Context())
	require.NoError(a.T, err)
	hostKeys.Store(&keys)
	a.target.Grant(hostUserPrefix+"system:serviceaccount:"+a.Namespace+":"+name, harness.Rule("*", "*", "*"))
	a.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// setPluginResult sets the credential that the plugin returns for a server.
func (a app) setPluginResult(server string, status execv1.ExecCredentialStatus) {
	content, err := json.Marshal(status)
	require.NoError(a.T, err)
	// The file is replaced in one step, because the plugin may be reading it.
	path := statusFile(remote.Dir, server)
	require.NoError(a.T, os.WriteFile(path+".new", content, 0o600))
	require.NoError(a.T, os.Rename(path+".new", path))
}

// tokenLog records the bearer tokens that pass a load balancer, and rejects those that a test has made expire.
type tokenLog struct {
	mutex         sync.Mutex
	seen, expired []string
}

func recordTokens(balancer *loadBalancer) *tokenLog {
	l := &tokenLog{}
	balancer.intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !slices.Contains(l.seen, token) {
			l.seen = append(l.seen, token)
		}
		if !slices.Contains(l.expired, token) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Unauthorized", "code": 401}`)
		return true
	}))
	return l
}

func (l *tokenLog) tokens() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.seen)
}

func (l *tokenLog) expireAll() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.expired = slices.Clone(l.seen)
}

func TestTheSecondClusterAcceptsServiceAccountTokensAndTheyAreReplaced(t *testing.T) {
	a := newApp(t)
	balancer := newLoadBalancer(t)
	log := recordTokens(balancer)
	a.Create(a.newCluster(clusterName, balancer.URL, balancer.ca(), byServiceAccount("deployer", remoteAudience)))
	a.awaitCluster(clusterName, core.ReasonNoCredentials, `there is no ServiceAccount "deployer"`)

	a.trustAccount("deployer")
	a.deployTo(clusterName, migration())
	pod := a.awaitPod(core.LabelHookName, "migrate")
	assert.Regexp(t, `remote +agentless +serviceaccount/deployer +v1\.\S+ +True`, a.MustKubectl("get", "clusters"))

	// Kubernetes issues no token for less than 10 minutes, so the load balancer rejects the tokens as if they had expired.
	before := len(log.tokens())
	log.expireAll()
	a.Eventually("both controllers to replace their tokens", func() bool { return len(log.tokens()) >= before+2 })
	a.succeed(pod)
	a.AwaitReady(1)
	assert.Equal(t, "v1", a.target.ConfigMapValue("config"))
	assert.EqualValues(t, 1, a.AwaitState(core.PhasePreSync, "migrate", core.HookSucceeded).Attempt)

	for _, token := range log.tokens() {
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(token, &claims)
		require.NoError(t, err)
		assert.Equal(t, jwt.ClaimStrings{remoteAudience}, claims.Audience)
		assert.Equal(t, 10*time.Minute, claims.ExpiresAt.Sub(claims.IssuedAt.Time))
		a.assertNotLeaked(token)
	}
}

func TestATokenForTheHostsOwnAudienceIsNeverSent(t *testing.T) {
	a := newApp(t)
	a.trustAccount("deployer")
	balancer := newLoadBalancer(t)
	log := recordTokens(balancer)
	a.Create(a.newCluster(clusterName, balancer.URL, balancer.ca(), byServiceAccount("deployer", hostIssuer)))
	a.awaitCluster(clusterName, core.ReasonNoCredentials, "is an audience of the cluster that convoy runs in")
	assert.Empty(t, log.tokens())

	a.patchCluster(`{"spec": {"agentless": {"auth": {"serviceAccountToken": {"audience": "a-third-cluster"}}}}}`)
	a.awaitCluster(clusterName, core.ReasonUnreachable, "does not accept the credentials")
	a.patchCluster(`{"spec": {"agentless": {"auth": {"serviceAccountToken": {"audience": %q}}}}}`, remoteAudience)
	a.awaitCluster(clusterName, core.ReasonSucceeded, "")
}

func TestSendingTheTokensOfAServiceAccountRequiresPermissionToCreateThem(t *testing.T) {
	a := newApp(t)
	config := rest.CopyConfig(host.Config)
	config.Impersonate.UserName = "ann"
	ann, err := client.New(config, client.Options{Scheme: a.Client.Scheme()})
	require.NoError(t, err)
	create := func() string {
		return fmt.Sprint(ann.Create(t.Context(), a.newCluster(clusterName, remote.Config.Host, nil, byServiceAccount("deployer", remoteAudience))))
	}

	a.Grant("ann", harness.Rule(core.GroupName, "clusters", "create"))
	assert.Contains(t, create(), "requires permission to impersonate")
	a.Grant("ann", harness.Rule("", "serviceaccounts", "impersonate"))
	a.Eventually("the next permission to be required", func() bool { return strings.Contains(create(), "requires permission to create serviceaccounts/token") })
	a.Grant("ann", harness.Rule("", "serviceaccounts/token", "create"))
	a.Eventually("the Cluster to be admitted", func() bool { return create() == "<nil>" })
}

func TestAPluginsTokenIsRenewedWithoutRestartingTheWatches(t *testing.T) {
	a := newApp(t)
	balancer := newLoadBalancer(t)
	log := recordTokens(balancer)
	a.Create(a.newCluster(clusterName, balancer.URL, balancer.ca(), byPlugin("cloud")))
	a.awaitCluster(clusterName, core.ReasonNoCredentials, `credential plugin "cloud" failed (exit status 1)`)
	a.assertNotLeaked(secretMarker)

	first, second := token(a.target, "first"), token(a.target, "second")
	a.setPluginResult(balancer.URL, execv1.ExecCredentialStatus{Token: first})
	a.deployTo(clusterName, migration())
	a.succeed(a.awaitPod(core.LabelHookName, "migrate"))
	a.AwaitReady(1)
	a.Eventually("a watch", func() bool { return balancer.countWatches(first, 0) > 0 })

	a.setPluginResult(balancer.URL, execv1.ExecCredentialStatus{Token: second})
	a.Eventually("the token to be renewed", func() bool { return slices.Contains(log.tokens(), second) })
	a.EditHooks(func(hooks *core.ReleaseLifecycle) { hooks.PreSync = nil })
	a.commit("v2")
	a.AwaitReady(2)
	assert.Equal(t, "v2", a.target.ConfigMapValue("config"))
	assert.Positive(t, balancer.countWatches(first, 0))
	a.assertNotLeaked(first)
}

func TestAPluginCanReturnAClientCertificate(t *testing.T) {
	a := newApp(t)
	admin := adminConfig(t, &remote)
	a.setPluginResult(admin.Host, execv1.ExecCredentialStatus{ClientCertificateData: string(admin.CertData), ClientKeyData: string(admin.KeyData)})
	a.Create(a.newCluster(clusterName, admin.Host, admin.CAData, byPlugin("cloud")))
	a.deployTo(clusterName, core.ReleaseLifecycle{})
	a.AwaitReady(1)
	assert.Equal(t, "v1", a.target.ConfigMapValue("config"))
	assert.Regexp(t, `remote +agentless +plugin/cloud +v1\.\S+ +True`, a.MustKubectl("get", "clusters"))
}

func TestTheControllersEnforceTheLimitsOfAPlugin(t *testing.T) {
	a := newApp(t)
	balancer := newLoadBalancer(t)
	log := recordTokens(balancer)
	otherHost := strings.Replace(balancer.URL, "127.0.0.1", "localhost", 1)
	for name, test := range map[string]struct{ plugin, server, want string }{
		"unknown":   {"unknown", balancer.URL, `credential plugin "unknown" is not installed`},
		"namespace": {"reserved", balancer.URL, "may not be used in namespace"},
		"host":      {"cloud", otherHost, `may not be used for host "localhost:`},
	} {
		a.setPluginResult(test.server, execv1.ExecCredentialStatus{Token: secretMarker})
		a.Create(a.newCluster(name, test.server, balancer.ca(), byPlugin(test.plugin)))
		a.awaitCluster(name, core.ReasonNoCredentials, test.want)
	}
	assert.Empty(t, log.tokens())
}
