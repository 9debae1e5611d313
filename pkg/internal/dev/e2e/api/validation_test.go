package api

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func numbered(count int) core.ReleaseLifecycle {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("hook", i)
	}
	return preSync(names...)
}

func TestEachAdmissionRuleHoldsOnEitherRoute(t *testing.T) {
	a := newApp(t)
	before := createAtRest(a, preSync())
	refuses := func(lifecycle core.ReleaseLifecycle, path string) {
		t.Helper()
		assert.Equal(t, []string{path}, invalidFields(t, a.Client.SubResource("lifecycle").Update(t.Context(), manual(a, lifecycle))))
		assert.Equal(t, []string{path}, invalidFields(t, a.Client.Update(t.Context(), manual(a, lifecycle))))
	}
	type hook = core.LifecycleHookSpec
	job, pod := func() hook { return harness.Job("a", "true") }, func() hook { return harness.Pod("a", "true") }
	for _, rule := range []struct {
		path  string
		valid hook
		spoil func(*hook)
	}{
		{"name", job(), func(h *hook) { h.Name = "" }},
		{"name", job(), func(h *hook) { h.Name = "job/a" }},
		{"type", job(), func(h *hook) { h.Type = "" }},
		{"type", job(), func(h *hook) { h.Type = "CronJob" }},
		{"jobTemplate", job(), func(h *hook) { h.JobTemplate = nil }},
		{"podTemplate", job(), func(h *hook) { h.PodTemplate = pod().PodTemplate }},
		{"podTemplate", pod(), func(h *hook) { h.PodTemplate = nil }},
		{"jobTemplate", pod(), func(h *hook) { h.JobTemplate = job().JobTemplate }},
		{"onFailure", job(), func(h *hook) { h.OnFailure = "Abort" }},
		{"cleanup", job(), func(h *hook) { h.Cleanup = "Always" }},
		{"runAfter", job(), func(h *hook) { h.RunAfter = core.RunAfterApplied }},
		{"timeout", job(), func(h *hook) { h.Timeout = &metav1.Duration{} }},
		{"timeout", job(), func(h *hook) { h.Timeout = &metav1.Duration{Duration: -time.Second} }},
		{"jobTemplate.spec.template.spec.containers", job(), func(h *hook) { h.JobTemplate.Spec.Template.Spec.Containers = nil }},
		{"podTemplate.spec.containers", pod(), func(h *hook) { h.PodTemplate.Spec.Containers = nil }},
		{"jobTemplate.spec.template.spec.restartPolicy", job(), func(h *hook) { h.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyAlways }},
		{"podTemplate.spec.restartPolicy", pod(), func(h *hook) { h.PodTemplate.Spec.RestartPolicy = corev1.RestartPolicyAlways }},
	} {
		rule.spoil(&rule.valid)
		list := hooks{rule.valid}
		refuses(core.ReleaseLifecycle{PreSync: list}, "lifecycle.preSync[0]."+rule.path)
		refuses(core.ReleaseLifecycle{SyncFailed: list}, "lifecycle.syncFailed[0]."+rule.path)
		refuses(core.ReleaseLifecycle{PreDelete: list}, "lifecycle.preDelete[0]."+rule.path)
		refuses(core.ReleaseLifecycle{PostDelete: list}, "lifecycle.postDelete[0]."+rule.path)
	}
	late := job()
	late.RunAfter = "Ready"
	refuses(core.ReleaseLifecycle{PostSync: hooks{late}}, "lifecycle.postSync[0].runAfter")
	refuses(preSync("a", "a"), "lifecycle.preSync[1].name")
	refuses(numbered(101), "lifecycle.preSync")
	assert.Equal(t, before, a.Release())
}

func TestAdmissionTakesEveryHookThatMightRun(t *testing.T) {
	a := newApp(t)
	odd := harness.Job("Not a DNS name!", "{{ broken")
	odd.If, odd.RunAfter, odd.Weight = "broken ((", core.RunAfterHealthy, -5
	lifecycle := numbered(100)
	lifecycle.PostSync = hooks{odd, lifecycle.PreSync[0]}
	assert.Equal(t, []string{odd.Name, "hook0"}, namesOf(createAtRest(a, lifecycle).Lifecycle.PostSync))
}

func TestABadReleaseIsRefusedWithEveryFieldPathAtOnce(t *testing.T) {
	a := newApp(t)
	release := manual(a, preSync("a", "a"))
	release.Name, release.Labels = "Upper", map[string]string{"team": "not a label"}
	release.Mutations = []core.Mutation{{Type: core.MutationSyncWave, WaveStrategy: &core.WaveStrategy{Strategy: core.WaitForHealthyWithTimeout}}}
	spec := &release.Spec
	spec.ClusterRef.Namespace, spec.TargetNamespace = "elsewhere", "No"
	spec.Source.GitRepository = &core.GitSource{Ref: core.GitRef{Commit: "abc", SemVer: "latest"}}
	spec.Content.Helm = &core.HelmContent{Path: "../out", Values: []core.HelmValues{{Type: core.ValuesInline, Inline: &runtime.RawExtension{Raw: []byte("[]")}}}}
	spec.SyncPolicy.Interval, spec.SyncPolicy.RetryBackoff.Factor = &metav1.Duration{}, ptr.To[int32](0)
	spec.HealthAssessment.Deadline, spec.RetentionPolicy.KeepHistory = &metav1.Duration{}, ptr.To[int32](-1)

	paths := []string{
		"metadata.labels", "lifecycle.preSync[1].name", "mutations[0].waveStrategy.timeout", "spec.clusterRef.namespace", "spec.targetNamespace",
		"spec.source.gitRepository.name", "spec.source.gitRepository.ref", "spec.source.gitRepository.ref.commit", "spec.source.gitRepository.ref.semver",
		"spec.content.helm", "spec.content.helm.path", "spec.content.helm.values[0].inline",
		"spec.syncPolicy.interval", "spec.syncPolicy.retryBackoff.factor", "spec.healthAssessment.deadline", "spec.retentionPolicy.keepHistory",
	}
	assert.ElementsMatch(t, append(paths, "metadata.name"), invalidFields(t, a.Client.Create(t.Context(), release.DeepCopy())))
	isRefused(a, "* spec.content.helm.path: Invalid value", toJSON(release), "apply", "--server-side", "--filename=-")
	assert.Contains(t, a.MustKubectl("get", "releases"), "No resources found")

	before := createAtRest(a, preSync())
	release.Name, spec.ClusterRef.Name = a.Name, "other"
	assert.ElementsMatch(t, append(paths, "spec.clusterRef.name"), invalidFields(t, a.Client.Update(t.Context(), release)))
	assert.Equal(t, before, a.Release())
}

func TestADurationThatCannotBeReadIsRefusedAndQuoted(t *testing.T) {
	a := newApp(t)
	before := createAtRest(a, preSync())
	file := strings.Replace(lifecycleFile(preSync("slow")), `"type"`, `"timeout": "5min", "type"`, 1)
	for _, args := range [][]string{{"replace", "--filename=-"}, {"apply", "--server-side", "--filename=-"}, {"patch", "release", "app", "--patch=" + file}} {
		isRefused(a, `in duration "5min"`, file, append(args, onLifecycle)...)
	}
	assert.Equal(t, before, a.Release())
}

func TestTheOtherKindsAreRefusedWithTheirFieldPaths(t *testing.T) {
	a := newApp(t)
	refusal := func(obj client.Object) error {
		obj.SetNamespace(a.Namespace)
		obj.SetName("bad")
		return a.Client.Create(t.Context(), obj)
	}
	assert.ElementsMatch(t, []string{"spec.connectionMode", "spec.serviceAccountName"},
		invalidFields(t, refusal(&core.Cluster{Spec: core.ClusterSpec{ServiceAccountName: "kube-system:default"}})))

	err := refusal(&source.GitRepository{Spec: source.GitRepositorySpec{
		URL:  "file://user:marker@/srv/git",
		Auth: source.Auth{Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: source.KeyReference{Name: "token", Namespace: "elsewhere"}}},
	}})
	assert.ElementsMatch(t, []string{"spec.url", "spec.auth.token.tokenRef.namespace", "spec.auth.token.tokenRef.key"}, invalidFields(t, err))
	require.NotContains(t, err.Error(), "marker")

	assert.ElementsMatch(t, []string{"spec.rules[0].apiVersion", "spec.rules[0].resources", "spec.rules[0].ruleExpression"},
		invalidFields(t, refusal(&extensions.HealthRuleSet{Spec: extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{{RuleExpression: "(("}}}})))
}
