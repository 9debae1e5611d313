package commands

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// fleetExits runs "kubectl convoy fleet COMMAND shop FLAGS", requires the given exit status, and returns the output.
func fleetExits(a *harness.App, want int, command string, flags ...string) string {
	a.T.Helper()
	output, err := a.Kubectl(append([]string{"convoy", "fleet", command, "shop"}, flags...)...)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		require.NoError(a.T, err)
	}
	require.Equal(a.T, want, got, output)
	return output
}

var fleetWatchTimeout = "--timeout=" + harness.WaitTimeout.String()

func TestTheDiffOfAFleetIgnoresACommitThatChangesNothing(t *testing.T) {
	a := newApp(t).Named("shop")
	a.Commit(harness.Files{"dev/config.yaml": harness.ConfigMap("dev", "one"), "prod/config.yaml": harness.ConfigMap("prod", "one")})
	a.AddCluster("dev")
	a.AddCluster("prod")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("dev"), harness.Stage("prod"))
	obj.Spec.Template.Spec.Content = core.Content{Type: core.ContentManifests, Manifests: &core.ManifestsContent{Paths: []string{"{{ .cluster.name }}"}}}
	a.Create(obj)
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	a.EditFleet(func(spec *core.FleetSpec) { spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{} })

	commit := a.Commit(harness.Files{"dev/config.yaml": harness.ConfigMap("dev", "two")})
	a.AwaitFleetReason(2, core.ReasonWaitingForApproval)
	assert.Contains(t, fleetExits(a, 0, "diff", "--stage=prod"), "No changes.")

	// An edit of the template is a change, although the objects stay the same.
	a.EditFleet(func(spec *core.FleetSpec) { spec.Template.Metadata.Labels = map[string]string{"team": "web"} })
	a.AwaitFleet("candidate 3 to wait for prod", func(status *core.FleetStatus) bool { return status.Stages[1].NextCandidate == 3 })
	assert.Regexp(t, `(?s)\+ +team: web.*\+ +commit: "?`+commit, fleetExits(a, 1, "diff", "--stage=prod"))
}

func TestTheFleetCommandsTakeCommitsThroughTheStages(t *testing.T) {
	a := newApp(t).Named("shop")
	const approver = "--as=approver"
	a.Grant("approver", harness.Rule(core.GroupName, "fleets", "get"), harness.Rule(core.GroupName, "fleets/approval", "create"))
	commit := func(value string) string {
		files := harness.Files{}
		for _, name := range []string{"dev", "eu", "us"} {
			files[name+"/config.yaml"] = harness.ConfigMap(name, value)
		}
		hash := a.CommitWithoutPoll(files)
		if a.Exists("shop", &core.Fleet{}) {
			a.RequestReconcile(&core.Fleet{}, "shop")
		}
		return hash
	}
	endSoak := func(candidate int64) {
		a.AwaitFleet("the soak", func(status *core.FleetStatus) bool {
			return len(status.Stages) > 0 && status.Stages[0].Candidate == candidate && status.Stages[0].Phase == core.FleetPhaseSoaking
		})
		assert.Contains(t, fleetExits(a, 0, "promote", "--stage=dev", "--reason=urgent"), "This ends the soak.")
	}
	first := commit("one")
	for name, stage := range map[string]string{"dev": "dev", "eu": "prod", "us": "prod"} {
		mustApply(a, fmt.Sprintf(`{apiVersion: core.convoy.kumodo.io/v1alpha1, kind: Cluster, metadata: {name: %s, labels: {app: shop, stage: %s}},
			spec: {connectionMode: inCluster}}`, name, stage))
	}
	mustApply(a, fmt.Sprintf(`
apiVersion: core.convoy.kumodo.io/v1alpha1
kind: Fleet
metadata: {name: shop}
spec:
  clusterSelector: {matchLabels: {app: shop}}
  template:
    spec:
      source: {type: gitRepository, gitRepository: {name: %s}}
      content: {type: manifests, manifests: {paths: ["{{ .cluster.name }}"]}}
  rollout:
    stages:
      - {name: dev, clusterSelector: {matchLabels: {stage: dev}}, soak: 1h}
      - {name: prod, clusterSelector: {}, approval: {}}
`, harness.RepositoryName))
	a.AwaitFleet("the members", func(status *core.FleetStatus) bool { return len(status.Members) == 3 })

	assert.Contains(t, fleetExits(a, 1, "approve", approver), "no stage of fleet/shop is waiting")
	assert.Contains(t, fleetExits(a, 1, "status", "--watch", "--timeout=10ms"), "timed out waiting for")
	endSoak(1)
	assert.Contains(t, fleetExits(a, 1, "approve"), "another user must approve")
	assert.Regexp(t, "the request would fail: .*another user must approve", fleetExits(a, 0, "approve", "--dry-run"))
	output := fleetExits(a, 0, "approve", approver, "--dry-run")
	assert.Contains(t, output, "is not approved (dry run)")
	assert.NotContains(t, output, "would fail")
	assert.Regexp(t, `^Error: .*cannot create resource "fleets/diff".*\n?$`, fleetExits(a, 2, "diff", approver))
	output = fleetExits(a, 0, "approve", approver)
	assert.Contains(t, output, first)
	assert.Regexp(t, `Passed stage dev: promoted by user .*: urgent\n  Clusters: eu, us`, output)
	fleetExits(a, 0, "status", "--watch", "--revision="+first[:8], fleetWatchTimeout)
	assert.Contains(t, fleetExits(a, 0, "diff"), "No changes.")
	assert.Contains(t, fleetExits(a, 1, "status", "--watch", "--revision=v2", "--timeout=10ms"), "no candidate has the revision v2 yet")
	a.MustKubectl("convoy", "fleet", "status", strings.TrimSpace(a.MustKubectl("get", "fleets", "--output=name")))

	second := commit("two")
	endSoak(2)
	var diffs []struct{ Cluster string }
	require.NoError(t, json.Unmarshal([]byte(fleetExits(a, 1, "diff", "--stage=prod", "--output=json")), &diffs))
	assert.Equal(t, []struct{ Cluster string }{{"eu"}, {"us"}}, diffs)
	assert.Regexp(t, `(?m)^\+ +value: "?two`, fleetExits(a, 1, "diff", "--member=eu"))
	for _, flag := range []string{"--stage=qa", "--stage=", "--member=asia", "--candidate=9", "--candidate=0", "--output=xml"} {
		fleetExits(a, 2, "diff", flag)
	}
	assert.Contains(t, fleetExits(a, 1, "approve", approver, "--candidate=1"), "is waiting for an approval of candidate 2")
	fleetExits(a, 0, "reject", approver, "--reason=no\x1b[2J")
	assert.Contains(t, fleetExits(a, 1, "status", "--watch", "--revision="+second, fleetWatchTimeout), `rejected by user "approver": no\x1b[2J`)
	assert.Contains(t, fleetExits(a, 1, "status", "--watch", fleetWatchTimeout), "the Fleet is Stalled")
	assert.NotContains(t, fleetExits(a, 0, "history")+fleetExits(a, 0, "status"), "\x1b")
	assert.Equal(t, "one", a.ConfigMapValue("eu"))

	assert.Contains(t, fleetExits(a, 0, "promote", "--stage=prod", "--reason=reviewed"), "to the stage again")
	fleetExits(a, 0, "approve", approver, "--candidate=2")
	fleetExits(a, 0, "status", "--watch", fleetWatchTimeout)
	assert.Equal(t, "two", a.ConfigMapValue("us"))
	assert.Contains(t, fleetExits(a, 0, "rollback", "--stage=dev", "--dry-run"), "stage prod keeps candidate 2")
	assert.Contains(t, fleetExits(a, 1, "rollback"), "has the stages dev, prod; select one with --stage")
	assert.Contains(t, fleetExits(a, 1, "promote", "--stage=prod", "--reason= "), "--reason must not be empty")
	fleetExits(a, 0, "rollback", "--stage=prod", "--candidate=2", "--wait", fleetWatchTimeout)
	assert.Contains(t, fleetExits(a, 1, "rollback", "--stage=prod", "--candidate=2"), `the rollback is about candidate 2, but stage "prod" has candidate 1`)
	assert.Regexp(t, `(?s)Reject +2 +prod +approver .*Promote +2 +prod .* reviewed\n.*Rollback +2 to 1 +prod`, fleetExits(a, 0, "history"))
	assert.Equal(t, []string{"two", "one", "one"}, []string{a.ConfigMapValue("dev"), a.ConfigMapValue("eu"), a.ConfigMapValue("us")})

	for line, want := range map[string]string{"s": "shop", "shop --stage p": "prod", "shop --member e": "eu", "shop --candidate 2": "2"} {
		// The word to complete must be the last argument, so the command cannot go through Kubectl.
		command := exec.CommandContext(t.Context(), harness.Root("bin", "kubectl-convoy"), strings.Fields("__complete fleet diff --namespace="+a.Namespace+" "+line)...)
		command.Env = a.KubectlCommand("").Env
		words, err := command.Output()
		require.NoError(t, err)
		assert.Equal(t, want+"\n:4\n", string(words), line)
	}

	// One edit deselects both Clusters, so that neither is pruned on its own.
	a.MustKubectl("patch", "fleet", "shop", "--type=merge", `--patch={"spec": {"prune": true, "clusterSelector": {"matchLabels": {"stage": "dev"}}}}`)
	changes := a.AwaitFleet("the removals to wait", func(status *core.FleetStatus) bool { return status.MemberChanges != "" }).Status.MemberChanges
	assert.Contains(t, fleetExits(a, 0, "status"), "approve shop --members --changes "+changes)
	assert.Contains(t, fleetExits(a, 0, "approve", approver, "--members", "--dry-run"), "approve shop --members --changes "+changes)
	assert.Contains(t, fleetExits(a, 1, "approve", approver, "--members", "--changes=older"), `are not the changes "older"`)
	assert.Contains(t, fleetExits(a, 1, "approve", approver, "--members", "--changes="), "--changes")
	assert.Contains(t, fleetExits(a, 1, "approve", approver, "--changes="+changes), "--changes requires --members")
	assert.Contains(t, fleetExits(a, 0, "approve", approver, "--members", "--changes="+changes), "release/shop-eu on Cluster eu will be deleted\nrelease/shop-us on Cluster us will be deleted")
	a.Eventually("the members to be deleted", func() bool { return a.ConfigMapValue("eu")+a.ConfigMapValue("us") == "" })
}
