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

// costly returns a CEL expression that reaches the cost limit. The number makes it differ from the others.
func costly(number int) string {
	return fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, %[1]s.all(d, a > -%[2]d))))", "["+strings.Repeat("1,", 39)+"1]", number)
}

// checkNeighbourSyncs creates 16 Releases of 50 objects in one namespace. A Release of another namespace must still sync, and
// each of the 16 must come to an end of its work.
func checkNeighbourSyncs(busy *harness.App, edit func(*core.Release), hasEnded func(*core.Release) bool) {
	neighbour := sandbox.NewApp(busy.T)
	neighbour.Commit(config("one"))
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
	neighbour.Create(neighbour.NewRelease(withMigration()))
	neighbour.Exit(core.PhasePreSync, "migrate", 0)
	neighbour.AwaitReady(1)
	for _, app := range apps {
		app.Await("its budget to be spent", hasEnded)
	}
}

func TestCostlyIfsDoNotStallAnotherNamespace(t *testing.T) {
	checkNeighbourSyncs(sandbox.NewApp(t), func(release *core.Release) {
		for i := range 100 {
			hook := harness.Pod(fmt.Sprint("hook-", i), "true")
			hook.If = costly(i)
			release.Lifecycle.PreSync = append(release.Lifecycle.PreSync, hook)
			hook.If = costly(100 + i)
			release.Lifecycle.PostSync = append(release.Lifecycle.PostSync, hook)
		}
	}, func(release *core.Release) bool {
		return release.Status.HookVerdict != nil && strings.Contains(release.Status.HookVerdict.Message, "together exceed the CEL cost limit")
	})
}

func TestACostlyHealthRuleDoesNotStallAnotherNamespace(t *testing.T) {
	busy := sandbox.NewApp(t)
	busy.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "costly"}, Spec: extensions.HealthRuleSetSpec{
		Rules: []extensions.HealthRule{{APIVersion: "v1", Resources: []string{"configmaps"}, RuleExpression: costly(0)}},
	}})
	checkNeighbourSyncs(busy, func(release *core.Release) {
		release.Spec.HealthAssessment.LocalRuleSetSelector = &metav1.LabelSelector{}
	}, func(release *core.Release) bool {
		return strings.Contains(fmt.Sprint(release.Status.Objects.Problems), "together exceed the cost limit")
	})
}
