package validation

import (
	"maps"
	"testing"
)

func TestValidateGitHubApp(t *testing.T) {
	const valid = `metadata: {namespace: team}, spec: {url: "https://github.com/example/shop",
		auth: {type: githubApp, githubApp: {appID: 1, installationID: 2, privateKeyRef: {name: app, key: pem}}}}`
	app := func(fields string) string { return `spec: {auth: {githubApp: {` + fields + `}}}` }
	runCases(t, valid, "spec.auth.", ValidateGitRepository, map[string]testCase{
		"the type needs its field":            {change: `spec: {auth: {githubApp: null}}`, want: errorList{missing("githubApp")}},
		"both IDs must be positive":           {change: app(`appID: null, installationID: -1`), want: errorList{invalid("githubApp.appID"), invalid("githubApp.installationID")}},
		"a private key is required":           {change: app(`privateKeyRef: null`), want: errorList{missing("githubApp.privateKeyRef")}},
		"privateKey may replace it":           {change: app(`privateKeyRef: null, privateKey: {name: app, key: pem}`)},
		"privateKey is validated":             {change: app(`privateKeyRef: null, privateKey: {name: app}`), want: errorList{missing("githubApp.privateKey.key")}},
		"only one of them may be set":         {change: app(`privateKey: {name: app, key: pem}`), want: errorList{forbidden("githubApp.privateKey")}},
		"the key stays in the namespace":      {change: app(`privateKeyRef: {namespace: other}`), want: errorList{invalid("githubApp.privateKeyRef.namespace")}},
		"another server needs a baseURL":      {change: `spec: {url: "https://git.example.com/a/b"}`, want: errorList{missing("githubApp.baseURL")}},
		"a baseURL may have a path":           {change: app(`baseURL: "https://git.example.com/api/v3/"`)},
		"a baseURL needs a scheme":            {change: app(`baseURL: git.example.com`), want: errorList{invalid("githubApp.baseURL")}},
		"a baseURL may not have a password":   {change: app(`baseURL: "https://a:b@git.example.com"`), want: errorList{invalid("githubApp.baseURL")}},
		"an https repository needs https":     {change: app(`baseURL: "http://git.example.com"`), want: errorList{invalid("githubApp.baseURL")}},
		"an http repository may use http":     {change: `spec: {url: "http://git.example.com/a/b", auth: {githubApp: {baseURL: "http://git.example.com"}}}`},
		"an SSH address cannot use an App":    {change: `spec: {url: "git@github.com:example/shop"}`, want: errorList{invalid("type")}},
		"a GitRepository cannot use a plugin": {change: `spec: {auth: {type: plugin, githubApp: null, plugin: {name: a}}}`, want: errorList{unsupported("type")}},
	})
}

func TestValidateARegistrysPlugin(t *testing.T) {
	const auth = `auth: {type: plugin, plugin: {name: ecr}}`
	helm := map[string]testCase{
		"the type needs its field":     {change: `spec: {auth: {plugin: null}}`, want: errorList{missing("auth.plugin")}},
		"the name is required":         {change: `spec: {auth: {plugin: {name: null}}}`, want: errorList{missing("auth.plugin.name")}},
		"the name may not be a path":   {change: `spec: {auth: {plugin: {name: /bin/sh}}}`, want: errorList{invalid("auth.plugin.name")}},
		"the server must be verified":  {change: `spec: {tls: {insecureSkipVerify: true}}`, want: errorList{forbidden("tls.insecureSkipVerify")}},
		"a registry cannot use an App": {change: `spec: {auth: {type: githubApp, plugin: null, githubApp: {}}}`, want: errorList{unsupported("auth.type")}},
	}
	oci := maps.Clone(helm)
	helm["the URL must use https"] = testCase{change: `spec: {url: "http://example.com"}`, want: errorList{invalid("url")}}
	helm["other hosts get no credentials"] = testCase{change: `spec: {passCredentials: true}`, want: errorList{forbidden("passCredentials")}}
	oci["TLS is required"] = testCase{change: `spec: {plainHTTP: true}`, want: errorList{forbidden("plainHTTP")}}
	runCases(t, `spec: {url: "https://example.com", `+auth+`}`, "spec.", ValidateHelmRegistry, helm)
	runCases(t, `spec: {url: "oci://example.com", `+auth+`}`, "spec.", ValidateOCIRegistry, oci)
}

func TestValidateAClustersShortLivedCredentials(t *testing.T) {
	const valid = `spec: {connectionMode: agentless, agentless: {server: "https://eu.example.com",
		auth: {type: serviceAccountToken, serviceAccountToken: {serviceAccountName: deployer, audience: eu}}}}`
	auth := func(fields string) string { return `spec: {agentless: {auth: {` + fields + `}}}` }
	runCases(t, valid, "spec.agentless.", ValidateCluster, map[string]testCase{
		"the server is required":   {change: `spec: {agentless: {server: null}}`, want: errorList{invalid("server")}},
		"the type needs its field": {change: auth(`serviceAccountToken: null`), want: errorList{missing("auth.serviceAccountToken")}},
		"the account and the audience are required": {
			change: auth(`serviceAccountToken: {serviceAccountName: null, audience: null}`),
			want:   errorList{missing("auth.serviceAccountToken.serviceAccountName"), missing("auth.serviceAccountToken.audience")},
		},
		"the account stays in the namespace": {
			change: auth(`serviceAccountToken: {serviceAccountName: kube-system/default}`),
			want:   errorList{invalid("auth.serviceAccountToken.serviceAccountName")},
		},
		"the usual audience of the host is rejected": {
			change: auth(`serviceAccountToken: {audience: "https://kubernetes.default.svc.cluster.local"}`),
			want:   errorList{invalid("auth.serviceAccountToken.audience")},
		},
		"a plugin is valid":           {change: auth(`type: plugin, serviceAccountToken: null, plugin: {name: eks}`)},
		"a plugin needs a name":       {change: auth(`type: plugin, serviceAccountToken: null, plugin: {}`), want: errorList{missing("auth.plugin.name")}},
		"a plugin needs its own type": {change: auth(`plugin: {name: eks}`), want: errorList{forbidden("auth.plugin")}},
	})
}
