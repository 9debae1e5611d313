package manifest

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var smallRender = []string{
	object("Deployment", "web", "", `spec: {replicas: 2, template: {spec: {containers: [{name: main, image: "web:1"}]}}}`),
	object("ConfigMap", "settings", `argocd.argoproj.io/sync-wave: "-1"`, `data: {motto: "<fish & chips> für 2", empty: ""}`),
	object("Job", "migrate", "helm.sh/hook: pre-upgrade", "spec: {backoffLimit: 0, activeDeadlineSeconds: 10000000000, selector: null}"),
	withMetadata("Job", "generateName: seed-, annotations: {argocd.argoproj.io/hook: Sync}"),
	object("Namespace", "shop", ""),
	object("Pod", "check", "helm.sh/hook: test"),
}

// If one of these values changes, an upgrade of convoy starts a sync of every Release and runs its hooks. Fix the
// code, not the test.
func TestTheDigestsOfARenderNeverChange(t *testing.T) {
	render := rendered(t, smallRender...)

	assert.Equal(t, "sha256:7548a63cb5db7b57e8804d83c74b65f41abc62a7c975ade61de55f3aecaaa8b4", render.Ref)
	assert.Equal(t, []string{"ConfigMap/settings", "Namespace/shop", "Deployment/web", "Job/seed-axlqd2fqay"}, objectNames(render.Objects))
	assert.Equal(t, "u3wn7v3hm4", render.Objects[0].Digest)
}

func TestARenderThatAnEarlierVersionStoredCanStillBeRead(t *testing.T) {
	var render Render
	require.NoError(t, json.Unmarshal([]byte(`{"ref": "sha256:1",
		"objects": [{"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "a", "wave": 2, "tier": 40, "digest": "d",
			"entry": "waitForHealthy", "early": true, "perSync": {"deleteOnSuccess": true}, "uses": [{"kind": "Namespace", "name": "shop"}]}],
		"hooks": [{"apiVersion": "batch/v1", "kind": "Job", "name": "b", "hookName": "job/b", "weight": 3, "serial": true,
			"events": [{"phase": "PreSync", "kind": "Install"}], "cleanupAfter": ["Failed"], "body": {}}]}`), &render))

	assert.Equal(t, []Object{{
		Placed: Placed{Ref: Ref{APIVersion: "v1", Kind: "Pod", Namespace: "shop", Name: "a"}, Wave: 2, Tier: tierWorkload}, Digest: "d",
		Entry: core.WaitForHealthy, Early: true, PerSync: &PerSync{DeleteOnSuccess: true}, Uses: []ID{{Kind: "Namespace", Name: "shop"}},
	}}, render.Objects)
	assert.Equal(t, []Hook{{
		Ref: Ref{APIVersion: "batch/v1", Kind: "Job", Name: "b"}, Body: Body{[]byte("{}")}, HookName: "job/b", Weight: 3, Serial: true,
		Events: []Event{{core.PhasePreSync, core.SyncInstall}}, CleanupAfter: []core.HookState{core.HookFailed},
	}}, render.Hooks)
}

func TestReorderingManifestsDoesNotChangeTheDigest(t *testing.T) {
	manifests := append(slices.Clone(smallRender),
		withMetadata("Job", "generateName: first-, annotations: {argocd.argoproj.io/hook: PreSync}"),
		withMetadata("Job", "generateName: second-, annotations: {argocd.argoproj.io/hook: PreSync}"),
		object("ServiceAccount", "twin", "helm.sh/hook: pre-install"),
		object("ServiceAccount", "twin", "helm.sh/hook: post-install"),
	)
	forwards := rendered(t, manifests...)
	slices.Reverse(manifests)

	assert.Equal(t, forwards.Ref, rendered(t, manifests...).Ref)
}

func TestObjectsThatAreNeverAppliedDoNotChangeTheDigest(t *testing.T) {
	base := object("ConfigMap", "a", "")
	ref := rendered(t, base).Ref

	assert.Equal(t, ref, rendered(t, base, object("Pod", "check-x7k2p", "helm.sh/hook: test")).Ref, "a Helm test, whose name is often random")
	assert.Equal(t, ref, rendered(t, base, object("Job", "b", "argocd.argoproj.io/hook: Skip")).Ref)
	assert.Equal(t, ref, rendered(t, withMetadata("ConfigMap", "name: a, namespace: shop, annotations: {}")).Ref)
	assert.NotEqual(t, ref, rendered(t, object("ConfigMap", "a", "", "data: {b: c}")).Ref)
	assert.NotEqual(t, ref, rendered(t, base, object("Job", "b", "helm.sh/hook: pre-delete")).Ref)
}

func TestObjectsThatAreNeverAppliedMayHaveAnUnknownKind(t *testing.T) {
	render := rendered(t, object("ConfigMap", "a", ""), object("Widget", "b", "helm.sh/hook: test"), object("Widget", "c", "argocd.argoproj.io/hook: Skip"))

	assert.Equal(t, []string{"ConfigMap/a"}, objectNames(render.Objects))
}

func TestNamespacesAreFilledInByTheScopeOfTheKind(t *testing.T) {
	for name, c := range map[string]struct {
		manifests []string
		want      string
	}{
		"no namespace is set":          {[]string{object("ConfigMap", "a", "")}, "shop"},
		"another namespace is set":     {[]string{withMetadata("ConfigMap", "name: a, namespace: other")}, "other"},
		"a cluster-scoped kind":        {[]string{withMetadata("ClusterRole", "name: a, namespace: other")}, ""},
		"a namespaced custom kind":     {[]string{object("Widget", "a", ""), widgetCRD("Namespaced", "")}, "shop"},
		"a cluster-scoped custom kind": {[]string{object("Widget", "a", ""), widgetCRD("Cluster", "")}, ""},
		"a kind whose CRD is a hook":   {[]string{object("Widget", "a", ""), widgetCRD("Namespaced", "helm.sh/hook: pre-install")}, "shop"},
	} {
		t.Run(name, func(t *testing.T) {
			objects := rendered(t, c.manifests...).Objects
			last := objects[len(objects)-1]
			body, err := last.Decode()
			require.NoError(t, err)
			assert.Equal(t, Ref{APIVersion: last.APIVersion, Kind: last.Kind, Namespace: c.want, Name: "a"}, last.Ref)
			assert.Equal(t, c.want, body.GetNamespace())
		})
	}
}

func TestIdenticalDuplicatesAreAppliedOnce(t *testing.T) {
	duplicate := object("ConfigMap", "a", "")
	generated := func(name string) string {
		return withMetadata("Job", "generateName: "+name+", annotations: {argocd.argoproj.io/hook: Sync}")
	}
	render := rendered(t, duplicate, generated("b-"), generated("c-"), duplicate, generated("b-"))

	assert.Len(t, render.Objects, 3)
}

func TestImagesAreListedByKindNameAndContainer(t *testing.T) {
	render := rendered(t,
		object("Deployment", "web", "", `spec: {template: {spec: {initContainers: [{name: init, image: "a:1"}], containers: [{name: main, image: "b:2"}]}}}`),
		object("CronJob", "report", "", `spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: main, image: "c:3"}]}}}}}`),
		object("Pod", "hook", "helm.sh/hook: pre-install", `spec: {containers: [{name: main, image: "d:4"}]}`),
	)

	assert.Equal(t, map[string]string{"Deployment/web/init": "a:1", "Deployment/web/main": "b:2", "CronJob/report/main": "c:3", "Pod/hook/main": "d:4"}, render.Images)
}

func TestAJobWithATTLIsSelfDeleting(t *testing.T) {
	objects := rendered(t, object("Job", "brief", "", "spec: {ttlSecondsAfterFinished: 0}"), object("Job", "lasting", "")).Objects

	assert.True(t, objects[0].SelfDeleting)
	assert.False(t, objects[1].SelfDeleting)
}

func TestErrorsNameTheInvalidObject(t *testing.T) {
	const timed = "convoy.kumodo.io/sync-strategy: waitForHealthyWithTimeout"
	for want, manifests := range map[string][]string{
		"ConfigMap shop/a is rendered twice, with different content": {object("ConfigMap", "a", ""), object("ConfigMap", "a", "", "data: {b: c}")},
		"the target cluster has no kind Widget":                      {object("Widget", "a", "")},
		`generateName "a-" is supported only for hooks`:              {withMetadata("Job", "generateName: a-")},
		`Job shop/a: annotation convoy.kumodo.io/sync-wave is "1.5"`: {object("Job", "a", `convoy.kumodo.io/sync-wave: "1.5"`)},
		`Job shop/a: annotation argocd.argoproj.io/sync-wave is "x"`: {object("Job", "a", "argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/sync-wave: x")},
		`annotation convoy.kumodo.io/sync-strategy is "soon"`:        {object("Job", "a", "convoy.kumodo.io/sync-strategy: soon")},
		`annotation convoy.kumodo.io/sync-timeout is ""`:             {object("Job", "a", timed)},
		`annotation convoy.kumodo.io/sync-timeout is "0s"`:           {object("Job", "a", timed+", convoy.kumodo.io/sync-timeout: 0s")},
	} {
		_, err := prepare(t, nil, manifests...)
		assert.ErrorContains(t, err, want)
	}
}
