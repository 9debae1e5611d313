package commands

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestStatusListsTheReleasesThatNeedAPersonFirst(t *testing.T) {
	a := deployed(t, config("one"))
	broken := a.Named("broken")
	release := broken.NewRelease(core.ReleaseLifecycle{})
	release.Labels, release.Spec.ClusterRef.Name = map[string]string{"overview": a.Namespace}, "missing"
	a.Create(release)
	broken.AwaitReason(core.ConditionReady, core.ReasonClusterNotReady)
	a.Grant("viewer", harness.Rule(core.GroupName, "releases", "list"))

	assert.Regexp(t, `^NAME STATE REASON SINCE CAUSE broken NeedsAction ClusterNotReady \S+ .*"missing".* app Ready Succeeded \S+ - 2 Releases: 1 needs action, 1 ready$`,
		collapseSpaces(a.MustKubectl("convoy", "status", "--as=viewer")))
	wide := a.MustKubectl("convoy", "status", "-A", "--selector=overview="+a.Namespace, "--output=wide")
	assert.Regexp(t, a.Namespace+` +broken .*kubectl describe .*\n1 Release: 1 needs action\n$`, wide)
	assert.Contains(t, a.MustKubectl("convoy", "status", "--selector=no=match"), "No Releases match the selector")

	output, err := a.Kubectl("convoy", "status", "-A", "--as=viewer")
	require.Error(t, err, output)
	assert.Contains(t, output, "use --namespace instead of --all-namespaces")
}
