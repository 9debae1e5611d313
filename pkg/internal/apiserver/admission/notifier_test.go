package admission

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func TestPermissionsForANotifiersSecrets(t *testing.T) {
	type notifier = extensions.Notifier
	key := func(name string) *extensions.SecretKeyReference {
		return &extensions.SecretKeyReference{Name: name, Key: "key"}
	}
	with := func(spec extensions.NotifierSpec) *notifier { return &notifier{ObjectMeta: appMeta, Spec: spec} }
	gitea := with(extensions.NotifierSpec{Gitea: &extensions.CommitStatusReceiver{URL: "https://git.example", TokenRef: key("token")}})
	global := &extensions.GlobalNotifier{}
	global.Spec.Slack = &extensions.ChatReceiver{URLRef: extensions.SecretKeyReference{Namespace: "ops", Name: "slack"}}
	token := needs(getSecret("token"))
	permissionCases{
		"a chat's URL": {create(with(extensions.NotifierSpec{Teams: &extensions.ChatReceiver{URLRef: *key("url")}})), needs(getSecret("url"))},
		"a webhook's URL and key": {
			create(with(extensions.NotifierSpec{Webhook: &extensions.WebhookReceiver{URLRef: key("url"), SecretRef: key("hmac")}})),
			needs(getSecret("url"), getSecret("hmac")),
		},
		"an App's key": {
			create(with(extensions.NotifierSpec{Github: &extensions.CommitStatusReceiver{App: &extensions.GitHubApp{PrivateKeyRef: *key("app")}}})),
			needs(getSecret("app")),
		},
		"a token":                   {create(gitea), token},
		"a GlobalNotifier's Secret": {create(global), needs("get secrets ops/slack")},
		"changing the URL":          {update(gitea, func(n *notifier) { n.Spec.Gitea.URL += ".org" }), token},
		"changing the CA":           {update(gitea, func(n *notifier) { n.Spec.CABundle = "other" }), token},
		"changing the source hosts": {update(gitea, func(n *notifier) { n.Spec.Gitea.SourceHosts = []string{"other"} }), token},
		"changing the type":         {update(gitea, func(n *notifier) { n.Spec.Gitlab, n.Spec.Gitea = n.Spec.Gitea, nil }), token},
		"changing if needs nothing": {update(gitea, func(n *notifier) { n.Spec.If = "true" }), nil},

		"changing the fleetSelector needs nothing": {update(gitea, func(n *notifier) { n.Spec.FleetSelector = &metav1.LabelSelector{} }), nil},
	}.run(t)
}
