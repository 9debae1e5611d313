package commands

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func withConfirmation(release *core.Release) {
	release.Spec.SyncPolicy.Options.ConfirmPrune, release.Spec.DeletionPolicy.Confirm = true, true
}

// configAnd returns the files of config("one") with an additional ConfigMap for each name.
func configAnd(names ...string) harness.Files {
	manifests := harness.ConfigMap("config", "one")
	for _, name := range names {
		manifests += harness.ConfigMap(name, "x")
	}
	return harness.Files{"app/config.yaml": manifests}
}

func willBeDeleted(a *harness.App, name string) string {
	return "ConfigMap " + a.Namespace + "/" + name + " will be deleted\n"
}

func TestApproveUnblocksAPruneAndADeletion(t *testing.T) {
	a := deployed(t, configAnd("old"), withConfirmation)
	fails(a, "nothing to approve", "approve")

	a.Commit(config("one"))
	a.AwaitReason(core.ConditionReady, core.ReasonWaitingForApproval)
	assert.Contains(t, succeeds(a, "status"), "kubectl convoy release approve app -n "+a.Namespace)
	assert.Equal(t, willBeDeleted(a, "old")+"release/app: the prune of sync 2 is not approved (dry run)\n", succeeds(a, "approve", "--dry-run"))
	assert.Equal(t, willBeDeleted(a, "old")+"release/app: the prune of sync 2 is approved\n", succeeds(a, "approve"))
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("old"))

	a.Delete()
	assert.Contains(t, succeeds(a, "approve"), willBeDeleted(a, "config")+"release/app: the deletion is approved\n")
	a.AwaitDeleted()
}

func TestAnApprovalDoesNotCoverAnObjectThatWasNotListed(t *testing.T) {
	a := deployed(t, configAnd("listed", "protected"), withConfirmation)
	a.MustKubectl("annotate", "configmap", "protected", "helm.sh/resource-policy=keep")
	a.Commit(config("one"))
	a.AwaitReason(core.ConditionReady, core.ReasonWaitingForApproval)
	assert.NotContains(t, succeeds(a, "approve"), "protected")
	a.AwaitReady(2)

	// The sync has finished. The earlier approval must not cover this object when the object loses its protection.
	a.MustKubectl("annotate", "configmap", "protected", "helm.sh/resource-policy-")
	a.Await("the Release to wait for another approval", func(release *core.Release) bool { return release.Status.AwaitingApproval != nil })
	assert.Equal(t, "x", a.ConfigMapValue("protected"))
	assert.Contains(t, succeeds(a, "approve"), willBeDeleted(a, "protected"))
	a.Eventually("the second object to be pruned", func() bool { return a.ConfigMapValue("protected") == "" })
}

func TestTheTimestampAnnotationAlsoApprovesAPrune(t *testing.T) {
	a := deployed(t, configAnd("old"), withConfirmation)
	a.Commit(config("one"))
	a.AwaitReason(core.ConditionReady, core.ReasonWaitingForApproval)
	a.MustKubectl("annotate", "release", a.Name, core.AnnotationDeletionApproved+"="+time.Now().Format(time.RFC3339))
	a.AwaitReady(2)
	assert.Empty(t, a.ConfigMapValue("old"))
}
