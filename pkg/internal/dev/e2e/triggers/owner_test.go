package triggers

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// The sandbox runs the admission plugin OwnerReferencesPermissionEnforcement, as OpenShift does.

func TestATriggerNamesThePermissionsThatOwnerReferencesRequire(t *testing.T) {
	a := newApp(t)
	robot := "system:serviceaccount:" + a.Namespace + ":robot"
	awaitMessage := func(reason, want string) {
		a.Eventually("the message "+want, func() bool { return strings.Contains(a.awaitTemplateReason("pr", reason), want) })
	}
	a.Grant(robot, harness.Rule("", "configmaps", "get", "list", "watch", "create", "patch"))
	a.Grant(robot, harness.Rule(core.GroupName, "releases", "get", "list", "watch", "create", "patch"))
	a.apply(trigger("serviceAccountName: robot", configMapPatch))

	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "value": "v"}))
	awaitMessage("CreateFailed", "permission to update resourcetemplates/finalizers in the API group pullup.dev")
	a.Grant(robot, harness.Rule("pullup.dev", "resourcetemplates/finalizers", "update"))
	a.awaitTemplateReason("pr", "Applied")

	// A new Release becomes a second owner of the existing ConfigMap.
	template := a.NewRelease(core.ReleaseLifecycle{})
	template.Spec.Suspend = true
	a.Create(template)
	a.apply(trigger("serviceAccountName: robot",
		"patches: [{apiVersion: v1, kind: ConfigMap}, {apiVersion: "+core.SchemeGroupVersion.String()+", kind: Release, sourceName: app}]"))
	awaitMessage("PatchFailed", "permission to delete this object")
	a.Grant(robot, harness.Rule("", "configmaps", "delete"))
	a.awaitTemplateReason("pr", "Applied")
}

func TestTheEditRoleIsEnoughForATriggerToOwnItsObjects(t *testing.T) {
	a := newApp(t)
	a.MustKubectl("create", "rolebinding", "robot", "--clusterrole=edit", "--serviceaccount="+a.Namespace+":robot")
	a.apply(trigger("serviceAccountName: robot", configMapPatch))

	require.Equal(t, "200, Created pr", a.fire("apply", object{"name": "pr", "value": "v"}))

	a.awaitValue("pr", "v")
	assert.Equal(t, "true", a.MustKubectl("get", "configmap", "pr", "--output=jsonpath={..blockOwnerDeletion}"))
}
