package triggers

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheResultOfEachAction(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch))
	with := func(value any) object { return object{"name": "one", "value": value} }

	assert.Equal(t, "200, NotExist one", a.fire("update", with("a")))
	assert.Equal(t, "200, NotExist one", a.fire("delete", with("a")))
	assert.Equal(t, "200, Created one", a.fire("create", with(specialCharacters)))
	a.awaitValue("one", specialCharacters)
	assert.Equal(t, "200, AlreadyExists one", a.fire("create", with("b")))
	assert.Equal(t, "200, Updated one", a.fire("update", with(json.Number("12345678901234567890123"))))
	a.awaitValue("one", "12345678901234567890123")
	assert.Equal(t, "200, Updated one", a.fire("apply", with("c")))
	a.awaitValue("one", "c")
	a.Named("one").AwaitEvent("Patched", "ConfigMap")

	assert.Equal(t, "200, Updated one", a.fire("apply", object{"name": "one"}))
	assert.Contains(t, a.awaitTemplateReason("one", "InvalidPatch"), `spec.patches[0].merge.data.value: template line 1: at <.event.value>: map has no entry for key "value"`)
	assert.Equal(t, "c", a.ConfigMapValue("one"))

	assert.Equal(t, "200, Deleted one", a.fire("delete", with("d")))
	a.awaitValue("one", "")
	for _, reason := range []string{"NotExist", "Created", "AlreadyExists", "Updated", "Deleted"} {
		a.Named("set").AwaitEvent(reason, "ResourceTemplate one")
	}
	a.Named("hook").AwaitEvent("Triggered", "/set")
}

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, finalizers: [example.com/keep], labels: {team: shop}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}, {name: proxy, image: "proxy:1"}]}
`

func TestACopyFollowsItsSourceAndItsTrigger(t *testing.T) {
	a := newApp(t)
	const deployment = `{apiVersion: apps/v1, kind: Deployment, sourceName: web, merge: {spec: {
		replicas: '{{ .event.replicas | toJson }}', noSuchField: 1,
		selector: {matchLabels: {app: '{{ .resource.metadata.name }}'}},
		template: {metadata: {labels: {app: '{{ .resource.metadata.name }}'}}, spec: {containers: [{name: web, image: 'web:{{ .event.tag }}'}]}}}}`
	a.apply(trigger(`patches: [` + deployment + `, jsonPatch: [{op: add, path: /spec/paused, value: true}]},
		{apiVersion: v1, kind: ConfigMap, targetName: '{{ .event.name }}-extra', merge: {data: {value: extra}}}]`))
	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "tag": 2, "replicas": 0}))
	assert.Contains(t, a.awaitTemplateReason("pr", "SourceNotFound"), "Deployment "+a.Namespace+"/web")

	a.apply(web)
	a.awaitTemplateReason("pr", "Applied")
	var copied appsv1.Deployment
	await := func(what string, condition func() bool) {
		t.Helper()
		a.Eventually(what, func() bool { copied = appsv1.Deployment{}; return a.Exists("pr", &copied) && condition() })
	}
	await("the copy to be created", func() bool { return true })
	assert.Equal(t, int32(0), *copied.Spec.Replicas)
	assert.Equal(t, map[string]string{"team": "shop"}, copied.Labels)
	assert.Empty(t, copied.Finalizers)
	assert.Equal(t, "web:2", copied.Spec.Template.Spec.Containers[0].Image)
	assert.True(t, copied.Spec.Paused)

	a.MustKubectl("set", "image", "deployment/web", "proxy=proxy:2")
	await("the copy to follow the change to its source", func() bool { return copied.Spec.Template.Spec.Containers[1].Image == "proxy:2" })

	a.apply(trigger("patches: [" + deployment + "}]"))
	await("the JSON patch's change to be reverted", func() bool { return !copied.Spec.Paused })
	a.awaitValue("pr-extra", "")
	a.awaitTemplateReason("pr", "Applied")
	assert.Equal(t, "Deployment Deployment", a.MustKubectl("get", "resourcetemplate", "pr", "--output=jsonpath={.status.active[*].kind} {.spec.patches[*].kind}"))

	first := copied.UID
	a.MustKubectl("delete", "deployment", "pr")
	await("the copy to be created again", func() bool { return copied.UID != first })

	a.MustKubectl("delete", "trigger", "set")
	a.Eventually("the copy to be deleted with its Trigger", func() bool { return !a.Exists("pr", &appsv1.Deployment{}) })
}

func TestACopyDoesNotReuseValuesThatKubernetesAllocated(t *testing.T) {
	a := newApp(t)
	a.MustKubectl("create", "service", "nodeport", "open", "--tcp=80")
	a.MustKubectl("create", "service", "clusterip", "headless", "--clusterip=None")
	a.MustKubectl("create", "job", "once", "--image="+harness.Image)
	a.apply(trigger(`patches: [{apiVersion: v1, kind: Service, sourceName: open}, {apiVersion: batch/v1, kind: Job, sourceName: once},
		{apiVersion: v1, kind: Service, sourceName: headless, targetName: pr-headless}]`))
	for range 2 {
		require.Contains(t, a.fire("apply", object{"name": "pr"}), "200")
		a.awaitTemplateReason("pr", "Applied")
	}
	a.Named("pr").AwaitEvent("Unchanged", "Job")

	var original, copied, headless corev1.Service
	require.True(t, a.Exists("open", &original) && a.Exists("pr", &copied) && a.Exists("pr-headless", &headless) && a.Exists("pr", &batchv1.Job{}))
	assert.NotEqual(t, original.Spec.Ports[0].NodePort, copied.Spec.Ports[0].NodePort)
	assert.Equal(t, corev1.ClusterIPNone, headless.Spec.ClusterIP)
}

func TestTheImageOfACopiedPodCanBeUpdated(t *testing.T) {
	a := newApp(t)
	a.MustKubectl("run", "web", "--image=web:1")
	a.apply(trigger(`patches: [{apiVersion: v1, kind: Pod, sourceName: web, merge: {spec: {containers: [{name: web, image: '{{ .event.image }}'}]}}}]`))
	var original, copied corev1.Pod
	for _, image := range []string{"web:2", "web:3"} {
		require.Contains(t, a.fire("apply", object{"name": "pr", "image": image}), "200")
		a.awaitTemplateReason("pr", "Applied")
		require.True(t, a.Exists("web", &original) && a.Exists("pr", &copied))
		assert.Equal(t, image, copied.Spec.Containers[0].Image)
	}
	require.Len(t, copied.Spec.Volumes, 1)
	assert.NotEqual(t, original.Spec.Volumes[0].Name, copied.Spec.Volumes[0].Name, "the copy must have its own ServiceAccount token volume")
}

func TestObjectsOfOtherOwnersAreNotChanged(t *testing.T) {
	a := newApp(t)
	a.apply(harness.ConfigMap("pr", "mine"), trigger(`patches: [{apiVersion: v1, kind: ConfigMap, merge: {data: {value: theirs}}},
		{apiVersion: v1, kind: ConfigMap, targetName: second, merge: {data: {value: made}}}]`))
	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr"}))
	assert.Contains(t, a.awaitTemplateReason("pr", "ResourceExists"), "ConfigMap "+a.Namespace+"/pr")
	assert.Equal(t, "made", a.ConfigMapValue("second"))

	a.apply(resource("Trigger", "rival", "{resourceName: pr}"), resource("HTTPWebhook", "hook", "{"+secretToken+", triggers: [{name: rival}]}"))
	assert.Contains(t, a.fire("apply", nil), "409, UpdateFailed pr")
	assert.Contains(t, a.fire("delete", nil), "409, DeleteFailed pr")
	a.Named("hook").AwaitEvent("TriggerFailed", "does not belong to Trigger")

	a.MustKubectl("delete", "resourcetemplate", "pr")
	a.awaitValue("second", "")
	assert.Equal(t, "mine", a.ConfigMapValue("pr"))

	a.apply(resource("HTTPWebhook", "hook", "{"+secretToken+", triggers: [{name: set}, {name: rival}]}"))
	assert.Equal(t, `409, Triggers "set" and "rival" both produce the ResourceTemplate name "pr"; change spec.resourceName in one of them`,
		a.fire("apply", object{"name": "pr"}))
	assert.Empty(t, a.templateNames())
}

// The controller relies on this behaviour of Kubernetes, so that it never overwrites an object that was created after its last
// read.
func TestAnApplyWithAnUnusedResourceVersionCanOnlyCreate(t *testing.T) {
	a := newApp(t)
	apply := func() error {
		obj := &unstructured.Unstructured{Object: object{"apiVersion": "v1", "kind": "ConfigMap"}}
		obj.SetNamespace(a.Namespace)
		obj.SetName("once")
		obj.SetResourceVersion("1")
		return a.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("test"), client.ForceOwnership)
	}
	require.NoError(t, apply())
	assert.ErrorContains(t, apply(), "has been modified")
}

func TestExpiredResourceTemplatesNoLongerCountTowardMaxCount(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch, "maxCount: 2"))
	codes := make(chan string)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		go func() { codes <- a.fire("apply", object{"name": name, "value": name})[:3] }()
	}
	assert.ElementsMatch(t, []string{"200", "200", "429", "429", "429"}, []string{<-codes, <-codes, <-codes, <-codes, <-codes})
	kept := a.templateNames()[0]
	assert.Equal(t, "200, Updated "+kept, a.fire("apply", object{"name": kept, "value": "again"}))
	a.awaitValue(kept, "again")

	a.apply(trigger(configMapPatch, "maxCount: 2", "ttl: 3s"))
	a.Eventually("the ResourceTemplates to expire", func() bool { return len(a.templateNames()) == 0 && a.ConfigMapValue(kept) == "" })
	a.Named("set").AwaitEvent("Expired", kept)
	assert.Equal(t, "200, Created f", a.fire("apply", object{"name": "f", "value": "f"}))
}

func TestTheDataOfASecretAppearsInNoStatusOrEvent(t *testing.T) {
	a := newApp(t)
	a.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"password": "hunter22"}})
	a.apply(trigger(`patches: [{apiVersion: v1, kind: Secret, sourceName: db, jsonPatch: [{op: copy, from: /data/password, path: /immutable}]}]`))
	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr"}))

	assert.Contains(t, a.awaitTemplateReason("pr", "CreateFailed"), "immutable")
	a.Named("pr").AwaitEvent("CreateFailed", "immutable")
	assert.NotRegexp(t, "hunter22|aHVudGVyMjI", a.MustKubectl("get", "resourcetemplates,events", "--output=yaml"))
}

func TestANumberKeepsTheFormatThatItHasInTheLatestEvent(t *testing.T) {
	a := newApp(t)
	a.apply(trigger(configMapPatch))
	for _, number := range []json.Number{"12345678901234567890123", "12345678901234567890124", "1.1", "1.10"} {
		require.Contains(t, a.fire("apply", object{"name": "pr", "value": number}), "200")
		a.awaitValue("pr", number.String())
	}
	a.MustKubectl("label", "resourcetemplate", "pr", "a=b")
	a.MustKubectl("delete", "configmap", "pr")
	a.awaitValue("pr", "1.10")
}
