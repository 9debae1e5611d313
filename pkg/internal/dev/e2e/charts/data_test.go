package charts

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const keepAnnotation = "helm.sh/resource-policy: keep"

func TestWhichHookObjectsSurviveAnUpgrade(t *testing.T) {
	onUpgrade := helm("pre-install,pre-upgrade")
	for name, test := range map[string]struct {
		kind        string
		annotations []string
		isReplaced  bool
	}{
		"a Namespace as a Sync hook":           {kind: "namespace", annotations: []string{argo("Sync")}},
		"a Namespace as a Helm hook":           {kind: "namespace", annotations: []string{onUpgrade, deleteOn("before-hook-creation,hook-succeeded")}},
		"a CRD as a Sync hook":                 {kind: "crd", annotations: []string{argo("Sync")}},
		"a CRD as a Helm hook":                 {kind: "crd", annotations: []string{onUpgrade}},
		"a PVC with hook-failed":               {kind: "pvc", annotations: []string{onUpgrade, deleteOn("hook-failed")}},
		"a PVC with no delete policy":          {kind: "pvc", annotations: []string{onUpgrade}},
		"a PVC as a PreSync hook":              {kind: "pvc", annotations: []string{argo("PreSync")}},
		"a kept PVC with before-hook-creation": {kind: "pvc", annotations: []string{onUpgrade, keepAnnotation, deleteOn("before-hook-creation")}},
		"a kept ConfigMap":                     {kind: "configmap", annotations: []string{onUpgrade, keepAnnotation}},
		"a kept ConfigMap as a Sync hook":      {kind: "configmap", annotations: []string{argo("Sync"), keepAnnotation}},
		"a PVC with before-hook-creation":      {kind: "pvc", annotations: []string{onUpgrade, deleteOn("before-hook-creation")}, isReplaced: true},
		"an ordinary ConfigMap":                {kind: "configmap", annotations: []string{onUpgrade}, isReplaced: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			objectName := a.Namespace + "-data"
			if test.kind == "crd" {
				objectName = "widgets." + a.Namespace + ".example.com"
			}
			hook := func(release string) string {
				annotations := append([]string{"example.com/release: " + release}, test.annotations...)
				return map[string]string{
					"namespace": object("v1", "Namespace", objectName, "", annotations...),
					"pvc":       harness.PVC(objectName, annotations...),
					"configmap": harness.ConfigMap(objectName, "x", annotations...),
					"crd": object("apiextensions.k8s.io/v1", "CustomResourceDefinition", objectName, fmt.Sprintf(
						"spec: {group: %s.example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, "+
							"versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object} } }]}", a.Namespace), annotations...),
				}[test.kind]
			}
			a.install(hook("first"), version("1"))
			a.AwaitReady(1)
			path := test.kind + "/" + objectName
			before := a.UID(path)
			require.NotEmpty(t, before)

			a.upgrade(hook("second"), version("2"))
			a.AwaitReady(2)
			assert.Equal(t, test.isReplaced, a.UID(path) != before)
			assert.Equal(t, "second", a.MustKubectl("get", path, `--output=jsonpath={.metadata.annotations.example\.com/release}`))
			if test.isReplaced {
				a.AwaitEvent("ObjectsDeleted", objectName+" (replaced by a hook)")
			}
		})
	}
}

func TestTheChartsDeleteHooksDoNotRunWhenTheObjectsAreKept(t *testing.T) {
	for name, test := range map[string]struct {
		keepWorkloads bool
		cascade       string
	}{
		"cascade=orphan": {cascade: "orphan"},
		"keepWorkloads":  {keepWorkloads: true, cascade: "background"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			release := a.release(version("1"), job("drop-tables", helm("pre-delete")), job("drop-bucket", argo("PostDelete")))
			release.Spec.DeletionPolicy.KeepWorkloads = test.keepWorkloads
			release.Lifecycle.PreDelete = []core.LifecycleHookSpec{harness.Pod("backup", "true")}
			a.Create(release)
			a.AwaitReady(1)

			a.MustKubectl("delete", "release", a.Name, "--wait=false", "--cascade="+test.cascade)
			a.FinishHookPod(preDelete, "backup", 0)
			a.AwaitDeleted()
			assert.Equal(t, "1", a.ConfigMapValue("version"))
			assert.Equal(t, map[string]int{"backup": 1}, a.Workloads())
		})
	}
}

func TestASyncHookWithADeletePolicyDoesNotAdoptAnExistingPVC(t *testing.T) {
	a := newApp(t)
	output, err := a.KubectlWithInput(harness.PVC("data"), "create", "--filename=-")
	require.NoError(t, err, output)
	a.install(harness.PVC("data", argo("Sync"), "argocd.argoproj.io/hook-delete-policy: BeforeHookCreation"))
	assert.Contains(t, a.AwaitReason(core.ConditionApplied, core.ReasonApplyFailed).Message, "already exists and is not a hook")
}

func TestAHookAdoptsAnotherReleasesPVCOnlyAfterThatReleaseIsDeleted(t *testing.T) {
	a := newApp(t)
	chart := harness.PVC("data", helm("pre-install"))
	a.install(chart)
	a.AwaitReady(1)
	before := a.UID("pvc/data")
	next := app{a.Named("next")}
	next.install(chart)
	failed := next.AwaitState(preSync, "persistentvolumeclaim/data", core.HookFailed)
	assert.Contains(t, failed.Message, "belongs to another Release, "+a.Namespace+"/app")

	a.MustKubectl("delete", "release", a.Name)
	require.NoError(t, next.RequestHookAction(core.ActionRetry, failed.Reference()))
	next.AwaitReady(1)
	assert.Equal(t, before, a.UID("pvc/data"))
}
