package faults

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// expensiveExpression returns a CEL expression that exceeds the cost limit. Each number gives a different expression.
func expensiveExpression(number int) string {
	return fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, %[1]s.all(d, a > -%[2]d))))", "["+strings.Repeat("1,", 39)+"1]", number)
}

// checkOtherNamespaceSyncs creates 16 Releases with 50 objects each in one namespace. It checks that a Release in another namespace
// still syncs, and that each of the 16 Releases reaches the cost limit.
func checkOtherNamespaceSyncs(busy *harness.App, edit func(*core.Release), reachedCostLimit func(*core.Release) bool) {
	other := sandbox.NewApp(busy.T)
	other.Commit(config("one"))
	apps, files := make([]*harness.App, 16), harness.Files{}
	for i := range apps {
		apps[i] = busy.Named(fmt.Sprint("app-", i))
		for j := range 50 {
			files[apps[i].Name+"/all.yaml"] += harness.ConfigMap(fmt.Sprint(apps[i].Name, "-", j), "x")
		}
	}
	busy.Commit(files)
	for _, app := range apps {
		release := app.NewRelease(core.ReleaseLifecycle{})
		release.Spec.Content.Manifests.Paths = []string{app.Name}
		edit(release)
		busy.Create(release)
	}
	other.Create(other.NewRelease(withMigration()))
	other.FinishHookPod(core.PhasePreSync, "migrate", 0)
	other.AwaitReady(1)
	for _, app := range apps {
		app.Await("the Release to reach the cost limit", reachedCostLimit)
	}
}

func TestExpensiveIfExpressionsDoNotBlockAnotherNamespace(t *testing.T) {
	checkOtherNamespaceSyncs(sandbox.NewApp(t), func(release *core.Release) {
		for i := range 100 {
			hook := harness.Pod(fmt.Sprint("hook-", i), "true")
			hook.If = expensiveExpression(i)
			release.Lifecycle.PreSync = append(release.Lifecycle.PreSync, hook)
			hook.If = expensiveExpression(100 + i)
			release.Lifecycle.PostSync = append(release.Lifecycle.PostSync, hook)
		}
	}, func(release *core.Release) bool {
		return release.Status.HookVerdict != nil && strings.Contains(release.Status.HookVerdict.Message, "together exceed the CEL cost limit")
	})
}

func TestAnExpensiveHealthRuleDoesNotBlockAnotherNamespace(t *testing.T) {
	busy := sandbox.NewApp(t)
	busy.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "expensive"}, Spec: extensions.HealthRuleSetSpec{
		Rules: []extensions.HealthRule{{APIVersion: "v1", Resources: []string{"configmaps"}, RuleExpression: expensiveExpression(0)}},
	}})
	checkOtherNamespaceSyncs(busy, func(release *core.Release) {
		release.Spec.HealthAssessment.LocalRuleSetSelector = &metav1.LabelSelector{}
	}, func(release *core.Release) bool {
		return strings.Contains(fmt.Sprint(release.Status.Objects.Problems), "together exceed the cost limit")
	})
}
