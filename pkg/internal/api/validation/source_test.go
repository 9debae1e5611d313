package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

const (
	validHTTPSource = `metadata: {namespace: team}, spec: {url: "https://example.com/shop"}`
	validOCISource  = `metadata: {namespace: team}, spec: {url: "oci://example.com/shop"}`
	sshKeyAuth      = `auth: {type: sshKey, sshKey: {sshKeyRef: {name: a, key: k}, knownHostsRef: {name: a, key: k}}}`
	dockerAuth      = `auth: {type: dockerConfig, dockerConfig: {secretRef: {name: a, key: k}}}`
)

func TestValidateFieldsThatAllSourcesHave(t *testing.T) {
	cases := map[string]testCase{
		"the URL is required":                 {change: `spec: {url: null}`, want: errorList{missing("url")}},
		"the URL may not be a path":           {change: `spec: {url: /srv/git/a}`, want: errorList{invalid("url")}},
		"the URL may not be a file":           {change: `spec: {url: "file:///srv/git/a"}`, want: errorList{invalid("url")}},
		"the interval must be positive":       {change: `spec: {interval: 0s}`, want: errorList{invalid("interval")}},
		"minSyncInterval may be zero":         {change: `spec: {minSyncInterval: 0s}`},
		"minSyncInterval may not be negative": {change: `spec: {minSyncInterval: -1s}`, want: errorList{invalid("minSyncInterval")}},
		"the CA needs a key":                  {change: `spec: {tls: {caPublicCertRef: {name: ca}}}`, want: errorList{missing("tls.caPublicCertRef.key")}},
		"a webhook may name a Secret":         {change: `spec: {webhook: {secretRef: {name: a, key: k}}}`},
		"a webhook needs a Secret":            {change: `spec: {webhook: {secretRef: {key: k}}}`, want: errorList{missing("webhook.secretRef.name")}},
		"a webhook needs a key":               {change: `spec: {webhook: {secretRef: {name: a}}}`, want: errorList{missing("webhook.secretRef.key")}},
		"the auth type may be none":           {change: `spec: {auth: {type: none}}`},
		"the auth type must be known":         {change: `spec: {auth: {type: oauth}}`, want: errorList{unsupported("auth.type")}},
		"credentials need their auth type":    {change: `spec: {auth: {token: {tokenRef: {name: a, key: k}}}}`, want: errorList{forbidden("auth.token")}},
		"the auth type basic needs its field": {change: `spec: {auth: {type: basic}}`, want: errorList{missing("auth.basic")}},
		"basic needs a user name": {
			change: `spec: {auth: {type: basic, basic: {passwordRef: {name: a, key: k}}}}`,
			want:   errorList{missing("auth.basic.username")},
		},
		"a password needs a Secret": {
			change: `spec: {auth: {type: basic, basic: {username: a, passwordRef: {key: k}}}}`,
			want:   errorList{missing("auth.basic.passwordRef.name")},
		},
		"the auth type token needs its field":     {change: `spec: {auth: {type: token}}`, want: errorList{missing("auth.token")}},
		"a token needs a key":                     {change: `spec: {auth: {type: token, token: {tokenRef: {name: a}}}}`, want: errorList{missing("auth.token.tokenRef.key")}},
		"a token may name the source's namespace": {change: `spec: {auth: {type: token, token: {tokenRef: {name: a, key: k, namespace: team}}}}`},
		"a token may not be in another namespace": {
			change: `spec: {auth: {type: token, token: {tokenRef: {name: a, key: k, namespace: other}}}}`,
			want:   errorList{invalid("auth.token.tokenRef.namespace")},
		},
	}
	t.Run("GitRepository", func(t *testing.T) { runCases(t, validHTTPSource, "spec.", ValidateGitRepository, cases) })
	t.Run("HelmRegistry", func(t *testing.T) { runCases(t, validHTTPSource, "spec.", ValidateHelmRegistry, cases) })
	t.Run("OCIRegistry", func(t *testing.T) { runCases(t, validOCISource, "spec.", ValidateOCIRegistry, cases) })
}

func TestValidateGitRepository(t *testing.T) {
	runCases(t, validHTTPSource, "spec.", ValidateGitRepository, map[string]testCase{
		"the URL may use http":            {change: `spec: {url: "http://example.com/shop"}`},
		"an SSH address needs an SSH key": {change: `spec: {url: "git@example.com:shop"}`, want: errorList{invalid("auth.type")}},
		"an SSH key needs an SSH address": {change: `spec: {` + sshKeyAuth + `}`, want: errorList{invalid("auth.type")}},
		"dockerConfig is not supported":   {change: `spec: {` + dockerAuth + `}`, want: errorList{unsupported("auth.type")}},
	})
	runCases(t, `spec: {url: "git@example.com:shop", `+sshKeyAuth+`}`, "spec.", ValidateGitRepository, map[string]testCase{
		"the URL may use the ssh scheme":       {change: `spec: {url: "ssh://git@example.com:2222/shop"}`},
		"the auth type sshKey needs its field": {change: `spec: {auth: {sshKey: null}}`, want: errorList{missing("auth.sshKey")}},
		"the private key needs a Secret": {
			change: `spec: {auth: {sshKey: {sshKeyRef: {name: null}}}}`,
			want:   errorList{missing("auth.sshKey.sshKeyRef.name")},
		},
		"the known hosts are required": {
			change: `spec: {auth: {sshKey: {knownHostsRef: null}}}`,
			want:   errorList{missing("auth.sshKey.knownHostsRef.name"), missing("auth.sshKey.knownHostsRef.key")},
		},
	})
}

func TestValidateHelmRegistry(t *testing.T) {
	runCases(t, validHTTPSource, "spec.", ValidateHelmRegistry, map[string]testCase{
		"the URL may not use oci":       {change: `spec: {url: "oci://example.com/charts"}`, want: errorList{invalid("url")}},
		"sshKey is not supported":       {change: `spec: {` + sshKeyAuth + `}`, want: errorList{unsupported("auth.type")}},
		"dockerConfig is not supported": {change: `spec: {` + dockerAuth + `}`, want: errorList{unsupported("auth.type")}},
	})
}

func TestValidateOCIRegistry(t *testing.T) {
	runCases(t, validOCISource, "spec.", ValidateOCIRegistry, map[string]testCase{
		"the URL needs no prefix":          {change: `spec: {url: "oci://example.com:5000"}`},
		"the URL may not use https":        {change: `spec: {url: "https://example.com"}`, want: errorList{invalid("url")}},
		"the URL may not have credentials": {change: `spec: {url: "oci://ann:secret@example.com"}`, want: errorList{invalid("url")}},
		"the URL may not have a tag":       {change: `spec: {url: "oci://example.com/web:1.0.0"}`, want: errorList{invalid("url")}},
		"the URL may not have a query":     {change: `spec: {url: "oci://example.com/web?a=b"}`, want: errorList{invalid("url")}},
		"the prefix must be in lower case": {change: `spec: {url: "oci://example.com/Web"}`, want: errorList{invalid("url")}},
		"dockerConfig is supported":        {change: `spec: {` + dockerAuth + `}`},
		"dockerConfig needs a key": {
			change: `spec: {auth: {type: dockerConfig, dockerConfig: {secretRef: {name: a}}}}`,
			want:   errorList{missing("auth.dockerConfig.secretRef.key")},
		},
		"sshKey is not supported":          {change: `spec: {` + sshKeyAuth + `}`, want: errorList{unsupported("auth.type")}},
		"defaultContentType may be helm":   {change: `spec: {defaultContentType: helm}`},
		"defaultContentType must be known": {change: `spec: {defaultContentType: tar}`, want: errorList{unsupported("defaultContentType")}},
	})
}

func TestErrorsDoNotIncludeThePasswordInAURL(t *testing.T) {
	const badScheme = `spec: {url: "file://ann:hunter2@example.com/a"}`
	const cluster = `spec: {connectionMode: agentless, agentless: {` + validAgentless + `}}`
	for kind, errs := range map[string]field.ErrorList{
		"GitRepository": ValidateGitRepository(decode[source.GitRepository](t, validHTTPSource, badScheme)),
		"HelmRegistry":  ValidateHelmRegistry(decode[source.HelmRegistry](t, validHTTPSource, badScheme)),
		"OCIRegistry":   ValidateOCIRegistry(decode[source.OCIRegistry](t, validOCISource, `spec: {url: "oci://ann:hunter2@example.com"}`)),
		"Cluster":       ValidateCluster(decode[core.Cluster](t, cluster, `spec: {agentless: {server: "https://ann:hunter2@example.com"}}`)),
	} {
		require.Len(t, errs, 1, kind)
		assert.NotContains(t, errs[0].Error(), "hunter2", kind)
	}
}
