package triggers

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const receiver = "system:serviceaccount:convoy-system:convoy-webhook"

// try returns kubectl's output for a manifest that may be refused.
func (a app) try(manifest string, args ...string) string {
	output, _ := a.KubectlWith(manifest, append(args, "--filename=-")...)
	return output
}

func TestTheReceiverMayCreateNothingButResourceTemplates(t *testing.T) {
	a := newApp(t)
	var rights []string
	for line := range strings.Lines(a.MustKubectl("auth", "can-i", "--list", "--no-headers", "--as="+receiver)) {
		// Everybody may ask who they are, and what they may do.
		if regexp.MustCompile(`create|update|patch|delete|impersonate|\[\*\]`).MatchString(line) && !strings.HasPrefix(line, "selfsubject") {
			rights = append(rights, strings.Join(strings.Fields(strings.ReplaceAll(line, "[]", "")), " "))
		}
	}
	assert.ElementsMatch(t, []string{
		"resourcetemplates.pullup.dev [get create update delete]", "httpwebhooks.pullup.dev/status [update]", "githubwebhooks.pullup.dev/status [update]",
	}, rights)
}

func TestWritingAResourceTemplateIsWorthNoMoreThanAnEvent(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(oneValue, "schema: {properties: {value: {enum: [fine]}}}"))
	const own = "patches: [{apiVersion: v1, kind: Secret}]"
	ref := func(fields string) string {
		return "triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, " + fields + "}, "
	}
	ours := ref("name: set, namespace: " + a.Namespace)
	create := func(spec string) string {
		return a.try(resource("ResourceTemplate", "pr", "{"+spec+"}"), "create", "--as="+receiver)
	}

	assert.Contains(t, create(ref("name: set, namespace: default")+"data: {event: {name: pr}}"), "references to other namespaces are not allowed")

	require.Contains(t, create(ours+own+", data: {event: {name: pr, value: fine}}"), "created")
	a.awaitSet("pr", "Applied")
	assert.Equal(t, "fine", a.Value("pr"))
	assert.False(t, a.Exists("pr", &corev1.Secret{}), "its own patches count for nothing")

	a.apply(resource("ResourceTemplate", "alone", "{"+oneValue+", data: {event: {value: by an administrator}}}"))
	a.awaitValue("alone", "by an administrator")
}

func TestObjectsAreMadeAsTheTriggersAccountInItsNamespace(t *testing.T) {
	a := newApp(t)
	robot := "system:serviceaccount:" + a.Namespace + ":robot"
	template := a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Pod("seed", "true")}})
	template.Spec.Suspend = true
	a.Create(template)
	a.apply(trigger("serviceAccountName: robot", "patches: [{apiVersion: '{{ .event.of }}', kind: '{{ .event.kind }}', sourceName: app}]"))

	require.Equal(t, "200, Created wide", a.fire("apply", object{"name": "wide", "of": "v1", "kind": "Namespace"}))
	assert.Contains(t, a.awaitSet("wide", "InvalidPatch"), "is a cluster-scoped kind")

	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "of": core.SchemeGroupVersion.String(), "kind": "Release"}))
	assert.Contains(t, a.awaitSet("pr", "Failed"), robot)
	a.Grant(robot, harness.Rule(core.GroupName, "releases", "get", "list", "watch", "create", "patch"))
	assert.Contains(t, a.awaitSet("pr", "CreateFailed"), "releases/lifecycle")
	a.Grant(robot, harness.Rule(core.GroupName, "releases/lifecycle", "patch"))
	a.awaitSet("pr", "Applied")
	assert.True(t, a.Named("pr").Release().Spec.Suspend, "only a patch lifts it")
}

func TestATriggerNamesTheOtherNamespacesThatMayFireIt(t *testing.T) {
	a := newApp(t)
	other := newSerialApp(t)
	other.apply(trigger(oneValue))
	a.apply(resource("HTTPWebhook", "hook", "{"+guarded+", triggers: [{name: set, namespace: "+other.Namespace+"}]}"))
	data := object{"name": "pr", "value": "v"}

	assert.Contains(t, a.fire("apply", data), "403, Trigger "+other.Namespace+"/set does not list")
	other.apply(trigger(oneValue, "webhookNamespaces: ["+a.Namespace+"]"))
	assert.Equal(t, "200, Created pr", a.fire("apply", data))
	other.awaitValue("pr", "v")
}

func TestAnOpenWebhookGetsNoEventThatWasSignedForAnotherNamespace(t *testing.T) {
	a := newApp(t)
	other := newSerialApp(t)
	rest := ", triggers: [{name: set}], repositories: [{name: example/" + a.Namespace + ", pullRequest: {}}]}"
	a.apply(resource("Trigger", "set", "{resourceName: ours}"), resource("GitHubWebhook", "hook", "{"+guarded+rest))
	other.apply(resource("Trigger", "set", "{resourceName: theirs}"), resource("GitHubWebhook", "hook", "{allowUnauthenticated: true"+rest))

	assert.Equal(t, "200, Created ours", a.deliver("pull_request", a.pullRequest("opened", 1, "abc"), secret))
	assert.Equal(t, "200, Created theirs", a.deliver("pull_request", a.pullRequest("opened", 1, "abc"), "none"))
}

func TestATriggerWithNoSpecLeavesAResourceTemplateItsOwnPatches(t *testing.T) {
	a := newApp(t)
	byHand := resource("ResourceTemplate", "pr", `{triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, name: set},
		patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: '{{ .trigger.metadata.name }}'}}}]}`)
	a.apply(resource("Trigger", "set", "{}"))

	assert.Contains(t, a.try(byHand, "create", "--as="+receiver), "requires permission to impersonate")
	assert.Contains(t, a.try(strings.Replace(byHand, "name: set", "name: set, namespace: "+a.Namespace, 1), "create", "--as="+receiver), "created")
	a.awaitSet("pr", "Applied")
	assert.Empty(t, a.Value("pr"), "patches that claim to be a copy count for nothing")

	a.MustKubectl("delete", "resourcetemplate", "pr")
	a.apply(byHand)
	a.awaitValue("pr", "set")
}

func TestWhatCannotWorkIsToldOfOnWrite(t *testing.T) {
	a := newApp(t)
	for manifest, want := range map[string]string{
		trigger("patches: [{apiVersion: v1, kind: Pod, merge: {a: ['{{ env 1 }}']}}]"):                  `spec.patches[0].merge.a[0]: Invalid value: template line 1: function "env" not defined`,
		trigger("schema: {$ref: 'file:///schema.json'}"):                                                "Warning: spec.schema is invalid",
		resource("GitHubWebhook", "a", "{repositories: [{name: a/b, pullRequest: {types: [sold]}}]}"):   `types[0]: Unsupported value: "sold"`,
		resource("GitHubWebhook", "a", "{repositories: [{name: a/b, push: {tags: {include: [/(/]}}}]}"): `Warning: spec.repositories[0].push.tags: "/(/" is not a valid regular expression`,
	} {
		assert.Contains(t, a.try(manifest, "create", "--dry-run=server"), want)
	}
}

func TestASchemaIsReplacedWholeByAnyKindOfApply(t *testing.T) {
	a := newApp(t)
	for _, way := range []string{"--server-side=false", "--server-side"} {
		for _, name := range []string{"a", "b"} {
			assert.NotRegexp(t, "(?i)error|warning", a.try(trigger(oneValue, "schema: {properties: {"+name+": {type: string}}}"), "apply", way))
			assert.JSONEq(t, `{"properties": {"`+name+`": {"type": "string"}}}`, a.MustKubectl("get", "trigger", "set", "--output=jsonpath={.spec.schema}"), way)
		}
		assert.Regexp(t, `set +ConfigMap +<deployer>`, a.MustKubectl("get", "pullup"))
		a.MustKubectl("delete", "trigger", "set")
	}
}
