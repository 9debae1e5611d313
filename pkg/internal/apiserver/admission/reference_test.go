package admission

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

var (
	sourceKey = source.KeyReference{Name: "private", Key: "key"}
	tokenAuth = source.Auth{Token: &source.TokenAuth{TokenRef: sourceKey}}
)

func gitRepository(auth source.Auth) *source.GitRepository {
	return &source.GitRepository{ObjectMeta: appMeta, Spec: source.GitRepositorySpec{URL: "https://git.example/app", Auth: auth}}
}

func TestPermissionsForASourcesSecret(t *testing.T) {
	type git = source.GitRepository
	basicAuth := source.Auth{Basic: &source.BasicAuth{Username: "reader", PasswordRef: sourceKey}}
	withToken := gitRepository(tokenAuth)
	withSSHKey := gitRepository(source.Auth{SSHKey: &source.SSHKeyAuth{SSHKeyRef: sourceKey, KnownHostsRef: source.KeyReference{Name: "hosts"}}})
	helm := &source.HelmRegistry{ObjectMeta: appMeta, Spec: source.HelmRegistrySpec{URL: "https://charts.example", Auth: tokenAuth}}
	oci := &source.OCIRegistry{ObjectMeta: appMeta, Spec: source.OCIRegistrySpec{
		URL: "oci://registry.example", Auth: source.Auth{DockerConfig: &source.DockerConfigAuth{SecretRef: sourceKey}},
	}}
	interval, private := &metav1.Duration{Duration: 1}, needs(getSecret("private"))
	permissionCases{
		"creating a public source needs nothing":   {create(gitRepository(source.Auth{})), nil},
		"creating a GitRepository with a token":    {create(withToken), private},
		"creating a GitRepository with a password": {create(gitRepository(basicAuth)), private},
		"creating a GitRepository with an SSH key": {create(withSSHKey), private},
		"creating a HelmRegistry with a token":     {create(helm), private},
		"creating an OCIRegistry with a login":     {create(oci), private},

		"changing the URL":             {update(withToken, func(g *git) { g.Spec.URL += "-copy" }), private},
		"turning off TLS verification": {update(withToken, func(g *git) { g.Spec.TLS.InsecureSkipVerify = true }), private},
		"changing the CA":              {update(withToken, func(g *git) { g.Spec.TLS.CAPublicCertRef = &source.KeyReference{Name: "ca"} }), private},
		"changing the Secret's key":    {update(withToken, func(g *git) { g.Spec.Auth.Token.TokenRef.Key = "other" }), private},
		"changing the Secret":          {update(withToken, func(g *git) { g.Spec.Auth.Token.TokenRef.Name = "other" }), needs(getSecret("other"))},
		"changing the type of auth":    {update(withToken, func(g *git) { g.Spec.Auth = basicAuth }), private},
		"changing the known hosts":     {update(withSSHKey, func(g *git) { g.Spec.Auth.SSHKey.KnownHostsRef.Name = "other" }), private},
		"turning on passCredentials":   {update(helm, func(h *source.HelmRegistry) { h.Spec.PassCredentials = true }), private},
		"turning on plainHTTP":         {update(oci, func(o *source.OCIRegistry) { o.Spec.PlainHTTP = true }), private},

		"removing the credentials needs nothing":   {update(withToken, func(g *git) { g.Spec.Auth = source.Auth{} }), nil},
		"a GitRepository's interval needs nothing": {update(withToken, func(g *git) { g.Spec.Interval, g.Spec.MinSyncInterval = interval, interval }), nil},
		"a HelmRegistry's interval needs nothing":  {update(helm, func(h *source.HelmRegistry) { h.Spec.Interval = interval }), nil},
		"an OCIRegistry's interval needs nothing":  {update(oci, func(o *source.OCIRegistry) { o.Spec.Interval = interval }), nil},
	}.run(t)
}

func TestPermissionsForTheSecretOfASourcesWebhook(t *testing.T) {
	type git = source.GitRepository
	webhook, private := &source.Webhook{SecretRef: sourceKey}, needs(getSecret("private"))
	stored := gitRepository(source.Auth{})
	stored.Spec.Webhook = webhook
	permissionCases{
		"creating a GitRepository":           {create(stored), private},
		"creating a HelmRegistry":            {create(&source.HelmRegistry{ObjectMeta: appMeta, Spec: source.HelmRegistrySpec{URL: "https://a.example", Webhook: webhook}}), private},
		"creating an OCIRegistry":            {create(&source.OCIRegistry{ObjectMeta: appMeta, Spec: source.OCIRegistrySpec{URL: "oci://a.example", Webhook: webhook}}), private},
		"changing the Secret's key":          {update(stored, func(g *git) { g.Spec.Webhook.SecretRef.Key = "other" }), private},
		"using the Secret as a credential":   {update(stored, func(g *git) { g.Spec.Auth = tokenAuth }), private},
		"using the credential for a webhook": {update(gitRepository(tokenAuth), func(g *git) { g.Spec.Webhook = webhook }), private},

		"the URL needs nothing, because the secret is not sent": {update(stored, func(g *git) { g.Spec.URL += "-copy" }), nil},
		"removing the webhook needs nothing":                    {update(stored, func(g *git) { g.Spec.Webhook = nil }), nil},
	}.run(t)
}

func TestPermissionsForTheSecretsOfARender(t *testing.T) {
	mutationFrom := func(kind core.MutationSourceKind) func(*core.Release) {
		from := &core.MutationSource{Kind: kind, Reference: core.Reference{Name: "patches"}, Path: "key"}
		return func(r *core.Release) { r.Mutations = []core.Mutation{{Type: core.MutationGoTemplate, From: from}} }
	}
	stored := newRelease(withSecretValues("values"))
	permissionCases{
		"creating a Release needs each Secret": {create(newRelease(withSecretValues("a", "b"))), needs(getSecret("a"), getSecret("b"))},
		"adding a Secret needs only that one":  {update(stored, withSecretValues("other", "values")), needs(getSecret("other"))},
		"reading another key of a Secret":      {update(stored, withSecretValues("values/other")), needs(getSecret("values"))},
		"naming the default key needs nothing": {update(stored, withSecretValues("values/values.yaml")), nil},
		"keeping a Secret needs nothing":       {update(stored, func(r *core.Release) { r.Spec.Suspend = true }), nil},
		"removing a Secret needs nothing":      {update(stored, withSecretValues()), nil},
		"a Secret in an additional source": {
			update(stored, func(r *core.Release) { r.Spec.Additional = []core.SourceContent{{Content: secretValues("other")}} }),
			needs(getSecret("other")),
		},
		"a mutation from a Secret": {update(stored, mutationFrom(core.MutationFromSecret)), needs(getSecret("patches"))},
		"a mutation from a Secret through releases/mutations": {
			update(stored, mutationFrom(core.MutationFromSecret)).to("mutations"), needs(getSecret("patches")),
		},
		"a mutation from a ConfigMap needs nothing": {update(stored, mutationFrom(core.MutationFromConfigMap)), nil},
	}.run(t)
}
