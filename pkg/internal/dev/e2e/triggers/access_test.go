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

const webhookUser = "system:serviceaccount:convoy-system:convoy-webhook"

// kubectlOutput passes a manifest to kubectl, and returns the output even if the command fails.
func (a app) kubectlOutput(manifest string, args ...string) string {
	output, _ := a.KubectlWithInput(manifest, append(args, "--filename=-")...)
	return output
}

func TestTheWebhookServerMayCreateOnlyResourceTemplates(t *testing.T) {
	a := newApp(t)
	var permissions []string
	for line := range strings.Lines(a.MustKubectl("auth", "can-i", "--list", "--no-headers", "--as="+webhookUser)) {
		// Every user may create self-subject reviews, to ask who they are and what they may do.
		if regexp.MustCompile(`create|update|patch|delete|impersonate|\[\*\]`).MatchString(line) && !strings.HasPrefix(line, "selfsubject") {
			permissions = append(permissions, strings.Join(strings.Fields(strings.ReplaceAll(line, "[]", "")), " "))
		}
	}
	assert.ElementsMatch(t, []string{
		"resourcetemplates.pullup.dev [get create update delete]", "httpwebhooks.pullup.dev/status [update]", "githubwebhooks.pullup.dev/status [update]",
		"gitrepositories.source.convoy.kumodo.io/webhook [patch]", "helmregistries.source.convoy.kumodo.io/webhook [patch]",
		"ociregistries.source.convoy.kumodo.io/webhook [patch]",
	}, permissions)
}

func TestWritingAResourceTemplateAllowsNoMoreThanSendingAnEvent(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch, "schema: {properties: {value: {enum: [fine]}}}"))
	const ownPatches = "patches: [{apiVersion: v1, kind: Secret}]"
	ref := func(fields string) string {
		return "triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, " + fields + "}, "
	}
	copyRef := ref("name: set, namespace: " + a.Namespace)
	create := func(spec string) string {
		return a.kubectlOutput(resource("ResourceTemplate", "pr", "{"+spec+"}"), "create", "--as="+webhookUser)
	}

	assert.Contains(t, create(ref("name: set, namespace: default")+"data: {event: {name: pr}}"), "references to other namespaces are not allowed")

	require.Contains(t, create(copyRef+ownPatches+", data: {event: {name: pr, value: fine}}"), "created")
	a.awaitTemplateReason("pr", "Applied")
	assert.Equal(t, "fine", a.ConfigMapValue("pr"))
	assert.False(t, a.Exists("pr", &corev1.Secret{}), "the ResourceTemplate's own patches must be ignored")

	a.apply(resource("ResourceTemplate", "alone", "{"+configMapPatch+", data: {event: {value: by an administrator}}}"))
	a.awaitValue("alone", "by an administrator")
}

func TestATriggerUsesItsServiceAccountAndOnlyItsOwnNamespace(t *testing.T) {
	a := newApp(t)
	robot := "system:serviceaccount:" + a.Namespace + ":robot"
	template := a.NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Pod("seed", "true")}})
	template.Spec.Suspend = true
	a.Create(template)
	a.apply(trigger("serviceAccountName: robot", "patches: [{apiVersion: '{{ .event.of }}', kind: '{{ .event.kind }}', sourceName: app}]"))

	require.Equal(t, "200, Created wide", a.fire("apply", object{"name": "wide", "of": "v1", "kind": "Namespace"}))
	assert.Contains(t, a.awaitTemplateReason("wide", "InvalidPatch"), "is a cluster-scoped kind")

	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "of": core.SchemeGroupVersion.String(), "kind": "Release"}))
	assert.Contains(t, a.awaitTemplateReason("pr", "Failed"), robot)
	a.Grant(robot, harness.Rule(core.GroupName, "releases", "get", "list", "watch", "create", "patch"))
	assert.Contains(t, a.awaitTemplateReason("pr", "CreateFailed"), "releases/lifecycle")
	a.Grant(robot, harness.Rule(core.GroupName, "releases/lifecycle", "patch"))
	a.awaitTemplateReason("pr", "Applied")
	assert.True(t, a.Named("pr").Release().Spec.Suspend, "the copy must stay suspended unless a patch resumes it")
}

func TestATriggerListsTheOtherNamespacesThatMayFireIt(t *testing.T) {
	a := newApp(t)
	other := newSerialApp(t)
	other.apply(trigger(configMapPatch))
	a.apply(resource("HTTPWebhook", "hook", "{"+secretToken+", triggers: [{name: set, namespace: "+other.Namespace+"}]}"))
	data := object{"name": "pr", "value": "v"}

	assert.Contains(t, a.fire("apply", data), "403, Trigger "+other.Namespace+"/set does not list")
	other.apply(trigger(configMapPatch, "webhookNamespaces: ["+a.Namespace+"]"))
	assert.Equal(t, "200, Created pr", a.fire("apply", data))
	other.awaitValue("pr", "v")
}

func TestAnUnauthenticatedWebhookGetsNoEventSignedForAnotherNamespace(t *testing.T) {
	a := newApp(t)
	other := newSerialApp(t)
	rest := ", triggers: [{name: set}], repositories: [{name: example/" + a.Namespace + ", pullRequest: {}}]}"
	a.apply(resource("Trigger", "set", "{resourceName: ours}"), resource("GitHubWebhook", "hook", "{"+secretToken+rest))
	other.apply(resource("Trigger", "set", "{resourceName: theirs}"), resource("GitHubWebhook", "hook", "{allowUnauthenticated: true"+rest))

	assert.Equal(t, "200, Created ours", a.deliver("pull_request", a.pullRequest("opened", 1, "abc"), secret))
	assert.Equal(t, "200, Created theirs", a.deliver("pull_request", a.pullRequest("opened", 1, "abc"), "none"))
}

func TestAResourceTemplateUsesItsOwnPatchesIfItsTriggerHasNoSpec(t *testing.T) {
	a := newApp(t)
	withOwnPatches := resource("ResourceTemplate", "pr", `{triggerRef: {apiVersion: pullup.dev/v1beta1, kind: Trigger, name: set},
		patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: '{{ .trigger.metadata.name }}'}}}]}`)
	a.apply(resource("Trigger", "set", "{}"))

	assert.Contains(t, a.kubectlOutput(withOwnPatches, "create", "--as="+webhookUser), "requires permission to impersonate")
	assert.Contains(t, a.kubectlOutput(strings.Replace(withOwnPatches, "name: set", "name: set, namespace: "+a.Namespace, 1), "create", "--as="+webhookUser), "created")
	a.awaitTemplateReason("pr", "Applied")
	assert.Empty(t, a.ConfigMapValue("pr"), "patches that are marked as a copy of the Trigger's patches must be ignored")

	a.MustKubectl("delete", "resourcetemplate", "pr")
	a.apply(withOwnPatches)
	a.awaitValue("pr", "set")
}

func TestValidationMessagesReachKubectl(t *testing.T) {
	a := newApp(t)
	for manifest, want := range map[string]string{
		trigger("patches: [{apiVersion: v1, kind: Pod, merge: {a: ['{{ env 1 }}']}}]"):                  `spec.patches[0].merge.a[0]: Invalid value: template line 1: function "env" not defined`,
		trigger("schema: {$ref: 'file:///schema.json'}"):                                                "Warning: spec.schema is invalid",
		resource("GitHubWebhook", "a", "{repositories: [{name: a/b, pullRequest: {types: [sold]}}]}"):   `types[0]: Unsupported value: "sold"`,
		resource("GitHubWebhook", "a", "{repositories: [{name: a/b, push: {tags: {include: [/(/]}}}]}"): `Warning: spec.repositories[0].push.tags: "/(/" is not a valid regular expression`,
	} {
		assert.Contains(t, a.kubectlOutput(manifest, "create", "--dry-run=server"), want)
	}
}

func TestEveryKindOfApplyReplacesTheCompleteSchema(t *testing.T) {
	a := newApp(t)
	for _, mode := range []string{"--server-side=false", "--server-side"} {
		for _, name := range []string{"a", "b"} {
			assert.NotRegexp(t, "(?i)error|warning", a.kubectlOutput(trigger(configMapPatch, "schema: {properties: {"+name+": {type: string}}}"), "apply", mode))
			assert.JSONEq(t, `{"properties": {"`+name+`": {"type": "string"}}}`, a.MustKubectl("get", "trigger", "set", "--output=jsonpath={.spec.schema}"), mode)
		}
		assert.Regexp(t, `set +ConfigMap +<deployer>`, a.MustKubectl("get", "pullup"))
		a.MustKubectl("delete", "trigger", "set")
	}
}
