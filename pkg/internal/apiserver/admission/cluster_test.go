package admission

import (
	"testing"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func inCluster(serviceAccount string) *core.Cluster {
	return &core.Cluster{ObjectMeta: appMeta, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: serviceAccount}}
}

func agentless(auth core.ClusterAuth) *core.Cluster {
	connection := &core.AgentlessConnection{Server: "https://cluster.example", Auth: auth}
	return &core.Cluster{ObjectMeta: appMeta, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: connection}}
}

func clusterKey(secret string) core.KeyReference { return core.KeyReference{Name: secret, Key: "key"} }

func tokenCluster() *core.Cluster {
	return agentless(core.ClusterAuth{Token: &core.ClusterTokenAuth{TokenRef: clusterKey("token")}})
}

func TestPermissionsForAClustersServiceAccount(t *testing.T) {
	use := func(name string) func(*core.Cluster) {
		return func(c *core.Cluster) { c.Spec.ServiceAccountName = name }
	}
	addMetadata := func(c *core.Cluster) { c.Spec.Metadata = map[string]string{"region": "west"} }
	permissionCases{
		"creating a Cluster with a ServiceAccount":  {create(inCluster("own")), needs(impersonate("own"))},
		"creating a Cluster that uses the deployer": {create(inCluster("")), needs(impersonateDeployer)},
		"changing the ServiceAccount":               {update(inCluster("own"), use("other")), needs(impersonate("other"))},
		"changing to the deployer":                  {update(inCluster("own"), use("")), needs(impersonateDeployer)},
		"keeping the ServiceAccount needs nothing":  {update(inCluster("own"), addMetadata), nil},
		"keeping the deployer needs nothing":        {update(inCluster(""), addMetadata), nil},
		"a ServiceAccount with the deployer's name": {update(inCluster(""), use("convoy-deployer")), needs(impersonate("convoy-deployer"))},
		"a status update needs nothing":             {update(inCluster("own"), use("other")).to("status"), nil},
	}.run(t)
}

func TestPermissionsForAnAgentlessClustersSecrets(t *testing.T) {
	change := func(edit func(*core.AgentlessConnection)) request {
		return update(tokenCluster(), func(c *core.Cluster) { edit(c.Spec.Agentless) })
	}
	permissionCases{
		"creating a Cluster with a token": {create(tokenCluster()), needs(getSecret("token"))},
		"creating a Cluster with a kubeconfig": {
			create(agentless(core.ClusterAuth{Kubeconfig: &core.KubeconfigAuth{SecretRef: clusterKey("config")}})), needs(getSecret("config")),
		},
		"a client certificate needs both Secrets": {
			create(agentless(core.ClusterAuth{ClientCert: &core.ClientCertAuth{CertRef: clusterKey("cert"), KeyRef: clusterKey("key")}})),
			needs(getSecret("cert"), getSecret("key")),
		},
		"changing the server": {change(func(a *core.AgentlessConnection) { a.Server = "https://other.example" }), needs(getSecret("token"))},
		"changing the CA":     {change(func(a *core.AgentlessConnection) { a.CAPublicCertRef = new(clusterKey("ca")) }), needs(getSecret("token"))},
		"changing the key":    {change(func(a *core.AgentlessConnection) { a.Auth.Token.TokenRef.Key = "other" }), needs(getSecret("token"))},
		"changing the Secret": {change(func(a *core.AgentlessConnection) { a.Auth.Token.TokenRef.Name = "other" }), needs(getSecret("other"))},
		"changing the rate limit needs nothing": {
			change(func(a *core.AgentlessConnection) { a.ConnectionParameters.QPS = new(int32(5)) }), nil,
		},
	}.run(t)
}
