package syncplan

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestWhichFailuresASyncMayFixByItself(t *testing.T) {
	of := func(apiVersion, kind, namespace, name string, wave int32) manifest.Object {
		object := objectOf(kind, name, "v1", wave)
		object.APIVersion, object.Namespace = apiVersion, namespace
		return object
	}
	var (
		operator = of("apps/v1", "Deployment", "system", "operator", 0)
		settings = of("v1", "ConfigMap", "system", "settings", 0)
		service  = of("v1", "Service", "system", "hooks", 0)
		quota    = of("v1", "ResourceQuota", "shop", "compute", 0)
		late     = of("v1", "ResourceQuota", "shop", "compute", 2)
		limits   = of("v1", "LimitRange", "shop", "limits", 0)
		policy   = of("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "", "labels", 0)
		config   = of("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "operator", 2)
		rejected = of("example.com/v1", "Widget", "shop", "widget", 1)
	)
	config.JSON = []byte(`{"webhooks": [{"name": "check.example.com"}]}`)
	const (
		down = `Internal error occurred: failed calling webhook "check.example.com": failed to call webhook: ` +
			`Post "https://hooks.system.svc:443/?timeout=10s": no endpoints available for service "hooks"`
		conversion = `conversion webhook for example.com/v1, Kind=Widget failed: Post "https://hooks.system.svc:443/convert": EOF`
		denied     = `admission webhook "check.example.com" denied the request: unknown size`
		exceeded   = `pods "web" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=1, limited: pods=1`
	)
	for name, test := range map[string]struct {
		message            string
		changed, unchanged objects
		want               bool
	}{
		"the render's own webhook is down, and its server changes":   {down, objects{operator}, objects{config}, true},
		"the render has only the webhook's Service":                  {down, objects{settings}, objects{service}, true},
		"the render's conversion webhook is down":                    {conversion, objects{operator}, objects{service}, true},
		"the render's own webhook is down, and nothing else changes": {down, nil, objects{operator, service, config}, false},
		"someone else's webhook is down":                             {down, objects{operator}, nil, false},
		"a new version of the server may accept the object":          {denied, objects{operator}, objects{config}, true},
		"the server that denies the object stays as it is":           {denied, objects{settings}, objects{operator, config}, false},
		"someone else's webhook denies the object":                   {denied, objects{operator}, nil, false},
		"the quota changes":                                          {exceeded, objects{quota}, nil, true},
		"the quota stays as it is":                                   {exceeded, objects{operator}, objects{quota}, false},
		"the quota changes in a later wave":                          {exceeded, objects{late}, nil, false},
		"another quota changes":                                      {strings.Replace(exceeded, "compute", "other", 1), objects{quota}, nil, false},
		"the LimitRange changes":                                     {"maximum cpu usage per Container is 1, but limit is 2", objects{limits}, nil, true},
		"the Namespace's security level changes":                     {`violates PodSecurity "restricted:latest"`, objects{namespace("shop")}, nil, true},
		"the policy changes":                                         {"ValidatingAdmissionPolicy 'labels' with binding 'all' denied request", objects{policy}, nil, true},
		"the object is invalid":                                      {"spec.size: Invalid value", objects{operator, quota, policy, config}, nil, false},
	} {
		content, deployed := &revision.Content{}, &revision.Content{}
		content.Render, deployed.Render = renderOf(slices.Concat(test.changed, test.unchanged, objects{rejected})...), renderOf(test.unchanged...)
		assert.Equal(t, test.want, Failure{Object: rejected, Message: test.message}.MayBeFixedBy(content, deployed), name)
	}
}

func TestTheDryRunAndThePreSyncHooks(t *testing.T) {
	installed := objects{configMap("db", "v1")}
	immutable := Failure{Message: "immutable", ImmutableField: true}
	upgrade := func(afterHooks bool, failure Failure) func(*testWorld) {
		return func(w *testWorld) {
			w.release.Lifecycle.PreSync, w.release.Spec.SyncPolicy.Options.DryRunAfterHooks = blocking("delete-db"), afterHooks
			w.failures["DryRun db"] = failure
			w.push(configMap("db", "v2"))
		}
	}
	firstDryRun := steps{"StoreNextSync", "DryRun db"}
	runScenarios(t, map[string]scenario{
		"by default, an immutable field stops the sync before the hooks, and the message names the remedies": {
			installed: installed, then: upgrade(false, immutable), wantSteps: firstDryRun, wantRequeue: 5 * time.Second,
			wantConditions: conditions{"Applied": "False/DryRunFailed: immutable; if a preSync hook deletes the object, set spec.syncPolicy.options.dryRunAfterHooks; " +
				"to let convoy delete and recreate the object, set spec.syncPolicy.options.recreate, or run: kubectl convoy release sync app --force -n team"},
		},
		"recreate is not suggested for a PVC": {
			then:      func(w *testWorld) { w.push(dataPVC()); w.failures["DryRun data"] = immutable },
			wantSteps: steps{"StoreNextSync", "DryRun data"}, wantRequeue: 5 * time.Second,
			wantConditions: conditions{"Applied": "False/DryRunFailed: immutable; convoy never recreates an object of this kind"},
		},
		"with dryRunAfterHooks, the hooks run, and no repair undoes their deletion": {
			installed: installed, then: func(w *testWorld) { upgrade(true, immutable)(w); w.reconcile(); delete(w.objects, "db") },
			wantConditions: conditions{"Applied": "False/WaitingForHook"},
		},
		"the dry run is repeated after the hooks": {
			installed: installed, then: func(w *testWorld) {
				upgrade(true, immutable)(w)
				w.reconcile()
				w.runHook(core.HookSucceeded)
				clear(w.failures)
			},
			wantSteps: steps{"DryRun db", "Apply db"}, wantConditions: conditions{"Ready": "True/"},
		},
		"a second dry run that fails applies nothing": {
			installed: installed, then: func(w *testWorld) { upgrade(true, immutable)(w); w.reconcile(); w.runHook(core.HookSucceeded) },
			wantSteps: steps{"DryRun db"}, wantRequeue: 5 * time.Second, wantConditions: conditions{"Applied": "False/DryRunFailed: immutable"},
		},
		"a missing permission still stops the sync before the hooks": {
			installed: installed, then: upgrade(true, Failure{Message: "forbidden", Unreachable: true}), wantSteps: firstDryRun, wantRequeue: 5 * time.Second,
		},
		"another Release's object still stops the sync before the hooks": {
			installed: installed, then: upgrade(true, Failure{Message: "owned", OwnedByOther: true}), wantSteps: firstDryRun, wantRequeue: 5 * time.Second,
		},
	})
}

func TestRepairsAfterAFailedDryRun(t *testing.T) {
	installed := objects{configMap("old", "v1"), configMap("web", "v1")}
	stuck := func(w *testWorld) {
		w.release.Lifecycle.PreSync = blocking("migrate")
		w.failures["DryRun web"] = Failure{Message: "conflicts with old"}
		w.push(configMap("web", "v2"))
		w.reconcile()
	}
	editToNextVersion := func(w *testWorld) { w.update("web", func(web *fakeObject) { web.digest = "web-v2" }) }
	runScenarios(t, map[string]scenario{
		"an object that the render drops is not created again": {
			installed: installed, then: func(w *testWorld) { stuck(w); delete(w.objects, "old") }, wantRequeue: 5 * time.Second,
		},
		"nor is it created again while the hooks run": {
			installed: installed, then: func(w *testWorld) { stuck(w); delete(w.objects, "old"); clear(w.failures); w.wait(5 * time.Second) },
			wantSteps: steps{"DryRun web"},
		},
		"a change that agrees with the render stays": {
			installed: installed, then: func(w *testWorld) { stuck(w); editToNextVersion(w) }, wantSteps: steps{"CheckDrift web"}, wantRequeue: 5 * time.Second,
		},
		"any other change is reverted": {
			installed: installed, then: func(w *testWorld) { stuck(w); w.edit("web") }, wantSteps: steps{"CheckDrift web", "Repair web"}, wantRequeue: 5 * time.Second,
		},
		"the change is reverted once another sync has taken the place of the failed one": {
			installed: installed,
			then: func(w *testWorld) {
				stuck(w)
				editToNextVersion(w)
				w.reconcile()
				clear(w.failures)
				w.push(configMap("web", "v3"))
			},
			wantSteps: steps{"StoreNextSync", "DryRun web", "CheckDrift web", "Repair web"},
		},
		"a sync that replaces the failed one does not undo the fix either": {
			installed: installed, then: func(w *testWorld) { stuck(w); delete(w.objects, "old"); clear(w.failures); w.requestSync(nil) },
			wantSteps: steps{"StoreNextSync", "DryRun web"},
		},
		"an edit of an object that the render drops is reverted": {
			installed: installed, then: func(w *testWorld) { stuck(w); w.edit("old") }, wantSteps: steps{"CheckDrift old", "Repair old"}, wantRequeue: 5 * time.Second,
		},
	})
}
