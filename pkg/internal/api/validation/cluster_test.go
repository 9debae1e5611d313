package validation

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const (
	validInCluster = `metadata: {namespace: team}, spec: {connectionMode: inCluster}`
	validAgentless = `server: "https://eu.example.com:6443", auth: {type: token, token: {tokenRef: {name: eu, key: token}}}`
)

func TestValidateCluster(t *testing.T) {
	runCases(t, validInCluster, "spec.", ValidateCluster, map[string]testCase{
		"connectionMode is required":   {change: `spec: {connectionMode: null}`, want: errorList{missing("connectionMode")}},
		"connectionMode must be known": {change: `spec: {connectionMode: agent}`, want: errorList{unsupported("connectionMode")}},
		"a ServiceAccount is valid":    {change: `spec: {serviceAccountName: deployer}`},
		"a ServiceAccount may not be namespace:name": {
			change: `spec: {serviceAccountName: "kube-system:default"}`,
			want:   errorList{invalid("serviceAccountName")},
		},
		"a ServiceAccount may not be namespace/name": {
			change: `spec: {serviceAccountName: kube-system/default}`,
			want:   errorList{invalid("serviceAccountName")},
		},
		"inCluster forbids agentless":        {change: `spec: {agentless: {` + validAgentless + `}}`, want: errorList{forbidden("agentless")}},
		"the mode agentless needs its field": {change: `spec: {connectionMode: agentless}`, want: errorList{missing("agentless")}},
		"agentless forbids a ServiceAccount": {
			change: `spec: {connectionMode: agentless, serviceAccountName: a, agentless: {` + validAgentless + `}}`,
			want:   errorList{forbidden("serviceAccountName")},
		},
	})
}

func TestValidateAgentlessCluster(t *testing.T) {
	validate := func(connection *core.AgentlessConnection) field.ErrorList {
		cluster := &core.Cluster{Spec: core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: connection}}
		cluster.Namespace = "team"
		return ValidateCluster(cluster)
	}
	runCases(t, validAgentless, "spec.agentless.", validate, map[string]testCase{
		"a token needs a server":                    {change: `server: null`, want: errorList{invalid("server")}},
		"the server must use https":                 {change: `server: "http://eu.example.com"`, want: errorList{invalid("server")}},
		"the server may not have a password":        {change: `server: "https://ann:secret@eu.example.com"`, want: errorList{invalid("server")}},
		"the server may not have a query":           {change: `server: "https://eu.example.com?a"`, want: errorList{invalid("server")}},
		"the CA needs a key":                        {change: `caPublicCertRef: {name: ca}`, want: errorList{missing("caPublicCertRef.key")}},
		"the CA may name the Cluster's namespace":   {change: `caPublicCertRef: {name: ca, namespace: team, key: ca.crt}`},
		"the smallest limits are valid":             {change: `connectionParameters: {qps: 1, burst: 1, timeout: 1s}`},
		"qps must be at least 1":                    {change: `connectionParameters: {qps: 0}`, want: errorList{invalid("connectionParameters.qps")}},
		"burst must be at least 1":                  {change: `connectionParameters: {qps: 1, burst: 0}`, want: errorList{invalid("connectionParameters.burst")}},
		"burst needs qps":                           {change: `connectionParameters: {burst: 5}`, want: errorList{missing("connectionParameters.qps")}},
		"the timeout must be positive":              {change: `connectionParameters: {timeout: 0s}`, want: errorList{invalid("connectionParameters.timeout")}},
		"the auth type is required":                 {change: `auth: {type: null}`, want: errorList{missing("auth.type")}},
		"the auth type must be known":               {change: `auth: {type: exec}`, want: errorList{unsupported("auth.type")}},
		"the auth field must match the type":        {change: `auth: {type: clientCert}`, want: errorList{missing("auth.clientCert"), forbidden("auth.token")}},
		"a second kind of credentials is forbidden": {change: `auth: {kubeconfig: {}}`, want: errorList{forbidden("auth.kubeconfig")}},
		"the token may not be in another namespace": {
			change: `auth: {token: {tokenRef: {namespace: other}}}`,
			want:   errorList{invalid("auth.token.tokenRef.namespace")},
		},
	})
	runCases(t, `auth: {type: kubeconfig, kubeconfig: {secretRef: {name: eu, key: config}}}`, "spec.agentless.", validate, map[string]testCase{
		"a server beside a kubeconfig is validated": {change: `server: "http://eu.example.com"`, want: errorList{invalid("server")}},
		"the kubeconfig needs a key":                {change: `auth: {kubeconfig: {secretRef: {key: null}}}`, want: errorList{missing("auth.kubeconfig.secretRef.key")}},
	})
	const withCertificate = `server: "https://eu.example.com",
		auth: {type: clientCert, clientCert: {certRef: {name: eu, key: tls.crt}, keyRef: {name: eu, key: tls.key}}}`
	runCases(t, withCertificate, "spec.agentless.auth.clientCert.", validate, map[string]testCase{
		"the certificate needs a Secret": {change: `auth: {clientCert: {certRef: {name: null}}}`, want: errorList{missing("certRef.name")}},
		"the private key needs a Secret": {change: `auth: {clientCert: {keyRef: {name: null}}}`, want: errorList{missing("keyRef.name")}},
	})
}

func TestValidateClusterUpdate(t *testing.T) {
	old := decode[core.Cluster](t, validInCluster, "")
	validate := func(cluster *core.Cluster) field.ErrorList { return ValidateClusterUpdate(cluster, old) }
	runCases(t, validInCluster, "spec.", validate, map[string]testCase{
		"connectionMode cannot be changed":  {change: `spec: {connectionMode: agentless}`, want: errorList{invalid("connectionMode")}},
		"the ServiceAccount may be changed": {change: `spec: {serviceAccountName: other}`},
	})
}
