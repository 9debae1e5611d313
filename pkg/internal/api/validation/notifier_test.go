package validation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
)

func TestValidateNotifier(t *testing.T) {
	const key = `{name: a, key: b}`
	as := func(kind, fields string) string {
		return "spec: {slack: null, type: " + kind + ", " + kind + ": {" + fields + "}}"
	}
	runCases(t, `metadata: {namespace: shop}, spec: {type: slack, slack: {urlRef: `+key+`}}`, "spec.", ValidateNotifier, map[string]testCase{
		"the type is required":            {change: `spec: {type: null, slack: null}`, want: errorList{missing("type")}},
		"the type needs its block":        {change: `spec: {type: teams}`, want: errorList{missing("teams"), forbidden("slack")}},
		"a Secret stays in the namespace": {change: `spec: {slack: {urlRef: {namespace: blog}}}`, want: errorList{invalid("slack.urlRef.namespace")}},
		"a Secret needs a key":            {change: `spec: {slack: {urlRef: {key: null}}}`, want: errorList{missing("slack.urlRef.key")}},
		"events are known and distinct":   {change: `spec: {events: [Ready, Failed, Ready]}`, want: errorList{unsupported("events[1]"), duplicate("events[2]")}},
		"if may read the message":         {change: `spec: {if: 'release.labels.tier == "1" && event != "Ready"'}`},
		"if must compile":                 {change: `spec: {if: 'relase.name == "a"'}`, want: errorList{invalid("if")}},
		"if reads known fields":           {change: `spec: {if: 'sync > 1 && release.lables.tier == "1"'}`, want: errorList{invalid("if")}},
		"if may search the sources":       {change: `spec: {if: 'sources.exists(s, s.author == "a") || sources[0].name.startsWith("a") || "a" in release.labels // why'}`},
		"if has a limit":                  {change: `spec: {if: ` + letters(5000) + `}`, want: errorList{tooLong("if")}},
		"a template may read the message": {change: `spec: {template: '{{ .release.name }}'}`},
		"a template must parse":           {change: `spec: {template: '{{ .release.name'}`, want: errorList{invalid("template")}},
		"a template reads known fields":   {change: `spec: {template: '{{ .release.nme }}'}`, want: errorList{invalid("template")}},
		"the CA bundle is PEM":            {change: `spec: {caBundle: a}`, want: errorList{invalid("caBundle")}},

		"Fleets have events and fields": {change: `spec: {events: [FleetHalted], if: 'fleet.labels.tier == "1" && candidate > 1', template: '{{ .stage }}'}`},
		"a Fleet has known fields":      {change: `spec: {if: 'fleet.nme == "a"'}`, want: errorList{invalid("if")}},
		"the fleetSelector is valid":    {change: `spec: {fleetSelector: {matchExpressions: [{key: a, operator: In}]}}`, want: errorList{missing("fleetSelector.matchExpressions[0].values")}},

		"a webhook needs a URL":          {change: as("webhook", ""), want: errorList{missing("webhook.url")}},
		"a webhook has one URL":          {change: as("webhook", "url: 'https://a.example', urlRef: "+key), want: errorList{forbidden("webhook.urlRef")}},
		"a URL has no password":          {change: as("webhook", "url: 'https://a:b@a.example'"), want: errorList{invalid("webhook.url")}},
		"a URL is http or https":         {change: as("webhook", "url: 'a.example:80/hook'"), want: errorList{invalid("webhook.url")}},
		"GitHub has a default address":   {change: as("github", "tokenRef: "+key)},
		"Gitea has none":                 {change: as("gitea", "tokenRef: "+key), want: errorList{missing("gitea.url")}},
		"a Git server needs credentials": {change: as("gitlab", ""), want: errorList{missing("gitlab.tokenRef")}},
		"only GitHub has Apps":           {change: as("gitlab", "app: {}"), want: errorList{forbidden("gitlab.app")}},
		"an App needs its IDs":           {change: as("github", "app: {privateKeyRef: "+key+"}"), want: errorList{invalid("github.app.appID"), invalid("github.app.installationID")}},
		"a source host is no URL":        {change: as("github", "sourceHosts: ['ssh://a'], tokenRef: "+key), want: errorList{invalid("github.sourceHosts[0]")}},
	})
}

func TestASelectorWithoutAnEffectGetsAWarning(t *testing.T) {
	for fields, want := range map[string]string{
		`fleetSelector: {}, releaseSelector: {}`:     "",
		`fleetSelector: {}, events: [FleetHalted]`:   "",
		`fleetSelector: {}, events: [Ready]`:         "spec.fleetSelector has no effect",
		`releaseSelector: {}, events: [FleetHalted]`: "spec.releaseSelector has no effect",
		`fleetSelector: {}, gitea: {}`:               "spec.fleetSelector is ignored",
	} {
		var spec extensions.NotifierSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), &spec))
		got, _, _ := strings.Cut(strings.Join(WarningsForNotifier(&spec), "; "), ",")
		assert.Equal(t, want, got, fields)
	}
}

func TestValidateGlobalNotifier(t *testing.T) {
	runCases(t, `spec: {namespaceSelector: {}, type: slack, slack: {urlRef: {namespace: ops, name: a, key: b}}}`, "spec.", ValidateGlobalNotifier, map[string]testCase{
		"the namespaceSelector is required": {change: `spec: {namespaceSelector: null}`, want: errorList{missing("namespaceSelector")}},
		"a Secret needs a namespace":        {change: `spec: {slack: {urlRef: {namespace: null}}}`, want: errorList{missing("slack.urlRef.namespace")}},
	})
}
