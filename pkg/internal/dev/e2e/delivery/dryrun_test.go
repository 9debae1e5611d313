package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// immutableConfigMap returns the manifest of the immutable ConfigMap "frozen", which is in wave 1.
func immutableConfigMap(value string) string {
	return harness.ConfigMap("frozen", value, wave(1)) + "immutable: true\n"
}

func TestAnImmutableFieldStopsTheSyncBeforeItsHooks(t *testing.T) {
	a := newApp(t)
	deploy(a, harness.ConfigMap("config", "one")+immutableConfigMap("one"), withMigration, quickRetries, func(release *core.Release) {
		release.Lifecycle.SyncFailed = []core.LifecycleHookSpec{harness.Pod("alert", "true")}
	})
	commit(a, harness.ConfigMap("config", "two"), immutableConfigMap("two"))
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "frozen", "field is immutable")
	a.AwaitExecutor()
	assert.Equal(t, "one", a.ConfigMapValue("config"))
	assert.Equal(t, map[string]int{"migrate": 1}, a.Workloads())

	a.MustKubectl("delete", "configmap", "frozen")
	a.AwaitReady(2)
	assert.Equal(t, "two", a.ConfigMapValue("frozen"))
	assert.Equal(t, map[string]int{"migrate": 2}, a.Workloads())
}

func TestAMissingNamespaceFailsTheDryRunUnlessTheSyncCreatesIt(t *testing.T) {
	a := newApp(t)
	other := *a
	other.Namespace += "-x"
	inside := inNamespace(other.Namespace, harness.ConfigMap("config", "one"))
	commit(a, inside)
	create(a)
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, `"`+other.Namespace+`" not found`)

	commit(a, inside, namespace(other.Namespace))
	a.AwaitReady(2)
	assert.Equal(t, "one", other.ConfigMapValue("config"))
}

func TestAnUnknownKindBlocksTheSyncUntilItsCRDExists(t *testing.T) {
	a := newApp(t)
	commit(a, harness.ConfigMap("config", "one"), widget(a, "first"))
	create(a, quickRetries)
	awaitMessage(a, core.ConditionApplied, core.ReasonDryRunFailed, "Widget")
	assert.Empty(t, a.ConfigMapValue("config"))

	_, err := a.KubectlWithInput(widgetCRD(a), "create", "--filename=-")
	require.NoError(t, err)
	a.AwaitReady(1)
}
