package delivery

import (
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestMissingPermissionsAreListedOnce(t *testing.T) {
	a := newApp(t)
	useNamespacedDeployer(a)
	revokeDeployer(a)
	a.Grant(deployerOf(a), harness.Rule("", "configmaps", "get", "list", "watch"))
	a.Grant(deployerOf(a), harness.Rule("rbac.authorization.k8s.io", "roles", "get", "list", "watch", "create", "patch"))
	commit(a, harness.ConfigMap("a", "x"), harness.ConfigMap("b", "x"), harness.PVC("data"), deployment("web"), deployment("worker"), `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [pods, secrets], verbs: [get, list]}]}
`)
	create(a)

	assert.Equal(t, "forbidden: "+deployerOf(a)+" needs these permissions: get, list on pods, secrets (to grant this in a role or a binding); "+
		"list on deployments.apps, persistentvolumeclaims in the namespace "+a.Namespace+"; patch on configmaps (a, b) in the namespace "+a.Namespace,
		a.AwaitReason(core.ConditionApplied, core.ReasonDryRunFailed).Message)
}
