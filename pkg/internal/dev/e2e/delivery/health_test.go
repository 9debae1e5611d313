package delivery

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestADeploymentsHealthIsTrackedAfterTheSync(t *testing.T) {
	a := newApp(t)
	deploy(a, deployment("web"), withoutSelfHeal)
	var web appsv1.Deployment
	require.True(t, a.Exists("web", &web))
	assert.EqualValues(t, 1, web.Status.AvailableReplicas)

	patch(a, &web, "web", `{"spec": {"template": {"spec": {"readinessGates": [{"conditionType": "example.com/open"}]}}}}`)
	awaitMessage(a, core.ConditionReady, core.ReasonProgressing, "Deployment", "web")

	require.NoError(t, a.Client.Delete(t.Context(), &web))
	release := awaitMessage(a, core.ConditionHealthy, core.ReasonDegraded, "web", "the object was deleted")
	assert.Equal(t, core.ObjectMissing, release.Status.Objects.Problems[0].Health)
	a.Sync()
	a.AwaitReady(2)
}

// job returns the manifest of a Job. spec and podSpec are extra fields for the Job and for its Pod template.
func job(name, spec, podSpec string) string {
	return fmt.Sprintf(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: %s},
 spec: {%s template: {spec: {%s restartPolicy: Never, containers: [{name: main, image: %q}]}}}}
`, name, spec, podSpec, harness.Image)
}

func TestAJobsHealthDependsOnItsResult(t *testing.T) {
	a := newApp(t)
	commit(a, job("good", "suspend: true,", ""))
	create(a)
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "good", "not finished")
	patch(a, &batchv1.Job{}, "good", `{"spec": {"suspend": false}}`)
	a.AwaitReady(1)

	commit(a, job("bad", "activeDeadlineSeconds: 1,", "schedulingGates: [{name: example.com/never}],"))
	awaitMessage(a, core.ConditionReady, core.ReasonDegraded, "bad", "DeadlineExceeded")
}

func TestALocalHealthRuleOverridesAGlobalRule(t *testing.T) {
	a := newApp(t)
	labels := map[string]string{"for": a.Namespace}
	requireValue := func(value string) extensions.HealthRuleSetSpec {
		return extensions.HealthRuleSetSpec{Rules: []extensions.HealthRule{{
			APIVersion: "v1", Resources: []string{"configmaps"},
			RuleExpression: fmt.Sprintf("object.data.value == %q", value), MessageExpression: fmt.Sprintf("object.data.value + ' is not %s'", value),
		}}}
	}
	deploy(a, harness.ConfigMap("config", "one"), withoutSelfHeal, func(release *core.Release) {
		selector := &metav1.LabelSelector{MatchLabels: labels}
		release.Spec.HealthAssessment = core.HealthAssessment{GlobalRuleSetSelector: selector, LocalRuleSetSelector: selector}
	})
	a.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "a-not-selected"}, Spec: requireValue("unselected")})

	global := &extensions.GlobalHealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace, Labels: labels}, Spec: requireValue("global")}
	require.NoError(t, a.Client.Create(t.Context(), global))
	t.Cleanup(func() { assert.NoError(t, a.Client.Delete(context.Background(), global)) })
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "one is not global")

	a.Create(&extensions.HealthRuleSet{ObjectMeta: metav1.ObjectMeta{Name: "local", Labels: labels}, Spec: requireValue("local")})
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "one is not local")
	patch(a, &corev1.ConfigMap{}, "config", `{"data": {"value": "local"}}`)
	a.AwaitReady(1)

	a.MustKubectl("label", "healthruleset", "local", "for-")
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "local is not global")
}

func withDeadline(length time.Duration) change {
	return func(release *core.Release) { release.Spec.HealthAssessment.Deadline = duration(length) }
}

func TestAnObjectThatIsStillProgressingAfterTheDeadlineIsDegraded(t *testing.T) {
	a := newApp(t)
	commit(a, slowPod)
	create(a, withDeadline(2*time.Second))
	release := awaitMessage(a, core.ConditionHealthy, core.ReasonDegraded, "slow", "not healthy within spec.healthAssessment.deadline")
	assert.GreaterOrEqual(t, time.Since(release.Status.Objects.UnhealthySince.Time), 2*time.Second)
	assert.Equal(t, corev1.EventTypeWarning, a.AwaitEvent(core.ReasonDegraded, "slow").Type)

	makeReady(a)
	a.AwaitReady(1)
	a.AwaitEvent("Recovered", "healthy")
}
