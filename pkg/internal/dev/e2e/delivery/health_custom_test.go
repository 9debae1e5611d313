package delivery

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// crdWithStatus returns a CRD that has a status subresource.
func crdWithStatus(group, kind string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
 spec: {group: %[1]s, scope: Namespaced, names: {plural: %[3]s, kind: %[2]s}, versions: [{name: v1alpha1, served: true, storage: true,
  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, group, kind, strings.ToLower(kind)+"s")
}

func TestARolloutIsJudgedByItsPhase(t *testing.T) {
	a := newApp(t)
	push := func(replicas int) {
		commit(a, crdWithStatus("argoproj.io", "Rollout"),
			fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web}, spec: {replicas: %d}}\n", replicas))
	}
	setStatus := func(status string) {
		a.MustKubectl("patch", "rollouts.argoproj.io", "web", "--subresource=status", "--type=merge", `--patch={"status":`+status+`}`)
	}
	push(1)
	create(a)
	a.AwaitReason(core.ConditionApplied, core.ReasonSucceeded)
	setStatus(`{"observedGeneration": "1", "phase": "Healthy"}`)
	a.AwaitReady(1)

	push(2)
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "has not yet seen generation 2")
	setStatus(`{"observedGeneration": "2", "phase": "Degraded", "message": "RolloutAborted"}`)
	awaitMessage(a, core.ConditionHealthy, core.ReasonDegraded, "RolloutAborted")
}

func TestACustomResourceWithoutAStatusHasAGracePeriod(t *testing.T) {
	a := newApp(t)
	group := a.Namespace + ".example.com"
	database := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1alpha1", "kind": "Database"}}
	commit(a, crdWithStatus(group, "Database"), "---\n{apiVersion: "+group+"/v1alpha1, kind: Database, metadata: {name: db}}\n",
		widgetCRD(a), widget(a, "plain"), harness.ConfigMap("later", "x"))
	create(a, inWave("later", core.WaveStrategy{Wave: 1, Strategy: core.WaitForHealthy}), withDeadline(5*time.Second))
	release := awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForWave, "Database", "has not written a status yet")
	assert.NotContains(t, harness.Condition(release, core.ConditionApplied).Message, "Widget", "a Widget has no status subresource")

	a.AwaitReady(1)
	require.True(t, a.Exists("db", database))
	assert.GreaterOrEqual(t, configMap(a, "later").CreationTimestamp.Sub(database.GetCreationTimestamp().Time), 10*time.Second)
}
