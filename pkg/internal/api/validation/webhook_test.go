package validation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
)

const (
	validWebhookFields = `triggers: [{name: preview}], secretToken: {secretKeyRef: {name: hook, key: token}}`
	validGitHubWebhook = `spec: {` + validWebhookFields + `, repositories: [{name: acme/shop}]}`
)

func TestValidateFieldsThatBothWebhooksHave(t *testing.T) {
	cases := map[string]testCase{
		"the action may be a template":          {change: `spec: {action: "{{ .action }}"}`},
		"the action must be a valid template":   {change: `spec: {action: "{{ broken"}`, want: errorList{invalid("action")}},
		"a Trigger needs a name":                {change: `spec: {triggers: [{}]}`, want: errorList{missing("triggers[0].name")}},
		"a Trigger's name must be valid":        {change: `spec: {triggers: [{name: a/b}]}`, want: errorList{invalid("triggers[0].name")}},
		"a Trigger may be in another namespace": {change: `spec: {triggers: [{name: a, namespace: other}]}`},
		"a Trigger's namespace must be valid":   {change: `spec: {triggers: [{name: a, namespace: Other}]}`, want: errorList{invalid("triggers[0].namespace")}},
		"a transform must be a valid template": {
			change: `spec: {triggers: [{name: a, transform: {b: "{{ broken"}}]}`,
			want:   errorList{invalid("triggers[0].transform.b")},
		},
		"the secret is optional":  {change: `spec: {secretToken: null}`},
		"the secret needs a name": {change: `spec: {secretToken: {secretKeyRef: {name: null}}}`, want: errorList{missing("secretToken.secretKeyRef.name")}},
		"the secret needs a key":  {change: `spec: {secretToken: {secretKeyRef: {key: null}}}`, want: errorList{missing("secretToken.secretKeyRef.key")}},
	}
	t.Run("HTTPWebhook", func(t *testing.T) { runCases(t, "spec: {"+validWebhookFields+"}", "spec.", ValidateHTTPWebhook, cases) })
	t.Run("GitHubWebhook", func(t *testing.T) { runCases(t, validGitHubWebhook, "spec.", ValidateGitHubWebhook, cases) })
}

func TestValidateGitHubWebhook(t *testing.T) {
	runCases(t, validGitHubWebhook, "spec.", ValidateGitHubWebhook, map[string]testCase{
		"repositories are required":         {change: `spec: {repositories: null}`, want: errorList{missing("repositories")}},
		"repositories may be an empty list": {change: `spec: {repositories: []}`},
		"a repository needs a name":         {change: `spec: {repositories: [{push: {}}]}`, want: errorList{missing("repositories[0].name")}},
		"a pull request type must be known": {
			change: `spec: {repositories: [{name: a/b, pullRequest: {types: [labeled, sold]}}]}`,
			want:   errorList{unsupported("repositories[0].pullRequest.types[1]")},
		},
		"an invalid regular expression is not an error": {change: `spec: {repositories: [{name: a/b, push: {tags: {include: [/(/]}}}]}`},
	})
}

func TestAnInvalidFilterCausesAWarning(t *testing.T) {
	for name, test := range map[string]struct{ filters, wantPath string }{
		"a valid regular expression":         {filters: `push: {branches: {include: [/^release-/]}}`},
		"a name is not a regular expression": {filters: `push: {branches: {include: [(]}}`},
		"the branches of a push":             {filters: `push: {branches: {include: [/(/]}}`, wantPath: "push.branches"},
		"the tags of a push":                 {filters: `push: {tags: {exclude: [/(/]}}`, wantPath: "push.tags"},
		"the branches of a pull request":     {filters: `pullRequest: {branches: {include: [/(/]}}`, wantPath: "pullRequest.branches"},
		"the labels of a pull request":       {filters: `pullRequest: {labels: {exclude: [/(/]}}`, wantPath: "pullRequest.labels"},
	} {
		t.Run(name, func(t *testing.T) {
			var want []string
			if test.wantPath != "" {
				want = []string{"spec.repositories[0]." + test.wantPath + `: "/(/" is not a valid regular expression, so it matches nothing`}
			}
			webhook := decode[pullup.GitHubWebhook](t, validGitHubWebhook, "spec: {repositories: [{name: a/b, "+test.filters+"}]}")
			assert.Equal(t, want, WarningsForGitHubWebhook(webhook))
		})
	}
}
