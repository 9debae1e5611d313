package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheLifecycleColumnFollowsTheHooksOfTheCurrentSync(t *testing.T) {
	a := newApp(t)
	row := func() []string { return tableCells(a.MustKubectl("get", "releases"))[1][:8] }
	a.Create(a.NewRelease(preSync()))
	a.AwaitReady(1)
	assert.Equal(t, strings.Fields("NAME CLUSTER REVISION READY APPLIED HEALTHY INSYNC LIFECYCLE AGE"), tableCells(a.MustKubectl("get", "release", "app"))[0])
	assert.Equal(t, []string{"app", "local", a.Git("rev-parse", "HEAD")[:7], "True", "True", "True", "True", "N/A"}, row())

	setHook := func(hook core.LifecycleHookSpec, state core.HookState) {
		a.EditHooks(func(lifecycle *core.ReleaseLifecycle) { lifecycle.PostSync = hooks{hook} })
		a.AwaitState(core.PhasePostSync, "smoke", state)
	}
	setHook(failingGate("smoke"), core.HookFailed)
	assert.Equal(t, "Failed:PostSync", row()[7])

	waiting := harness.Pod("smoke", "true")
	waiting.PodTemplate.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/wait"}}
	setHook(waiting, core.HookRunning)
	assert.Equal(t, "Running:PostSync", row()[7])

	setHook(harness.Pod("smoke", "true"), core.HookSucceeded)
	assert.Equal(t, "Completed:PostSync", row()[7])
}

func TestTheSubresourcePrintsARowForEachHook(t *testing.T) {
	a := newApp(t)
	backup := harness.Job("backup", "true")
	backup.Weight = -3
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: preSync("migrate").PreSync, PreDelete: hooks{backup}}))
	a.AwaitReady(1)

	rows := tableCells(a.MustKubectl("get", "release", "app", lifecycleSubresource))
	require.Len(t, rows, 3)
	assert.Equal(t, strings.Fields("PHASE NAME TYPE WEIGHT STATE AGE"), rows[0])
	assert.Regexp(t, `^PreSync migrate Pod 0 Succeeded \d+[sm]`, strings.Join(rows[1], " "))
	assert.Equal(t, strings.Fields("PreDelete backup Job -3 <none> <none>"), rows[2])
}

func TestEveryKindHasATable(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(preSync("migrate")))
	a.AwaitReady(1)
	a.MustKubectl("wait", "--for=condition=Ready", "cluster/local", "gitrepository/files")
	requireAccepted(a, `{"apiVersion": "extensions.convoy.kumodo.io/v1alpha1", "kind": "HealthRuleSet", "metadata": {"name": "rules"}, "spec": {}}`, "create", "--filename=-")
	a.Eventually("the HookRun to be created", func() bool { return a.MustKubectl("get", "hookruns", "--output=name") != "" })

	for kind, want := range map[string]string{
		"clusters":         `^NAME MODE IDENTITY VERSION READY AGE local inCluster <deployer> v1\.\S+ True \w+$`,
		"gitrepositories":  `^NAME URL READY AGE files http://\S+ True \w+$`,
		"releaserevisions": `^NAME RELEASE SYNC REVISION AGE app-\S+ app 1 [0-9a-f]{7} \w+$`,
		"hookruns":         `^NAME RELEASE PHASE HOOK SYNC ATTEMPT STATE EXIT AGE \S+ app PreSync migrate 1 1 Succeeded 0 \w+$`,
		"healthrulesets":   `^NAME RULES AGE rules 0 \w+$`,
	} {
		assert.Regexp(t, want, strings.Join(strings.Fields(a.MustKubectl("get", kind)), " "))
	}
	assert.Contains(t, a.MustKubectl("get", "releases", "--output=wide"), "applied and healthy")
}

func TestFieldSelectorsFindReadyAndStalledReleases(t *testing.T) {
	a := newApp(t)
	blocked, waiting := a.Named("blocked"), a.Named("waiting")
	a.Create(a.NewRelease(preSync()))
	a.AwaitReady(1)
	createIdle(waiting, preSync())
	release := blocked.NewRelease(core.ReleaseLifecycle{PreSync: hooks{failingGate("migrate")}})
	release.Spec.TargetNamespace = "default"
	blocked.Create(release)
	blocked.AwaitReason(core.ConditionStalled, core.ReasonHookFailed)

	for selector, want := range map[string]string{
		"status.ready=true":                       "app",
		"status.ready=false":                      "blocked waiting",
		"status.stalled=true":                     "blocked",
		"status.ready!=true,status.stalled=false": "waiting",
		"status.applying=true":                    "blocked",
		"status.applying=false":                   "app waiting",
		"metadata.name=waiting":                   "waiting",
	} {
		assert.Equal(t, want, a.MustKubectl("get", "releases", "--field-selector="+selector, "--output=jsonpath={.items[*].metadata.name}"), selector)
	}
	requireRejected(a, `status.ready must be true or false, not "True"`, "", "get", "releases", "--field-selector=status.ready=True")
	requireRejected(a, "use one of: metadata.name, metadata.namespace, status.applying, status.ready, status.stalled", "", "get", "releases", "--field-selector=spec.suspend=true")
}
