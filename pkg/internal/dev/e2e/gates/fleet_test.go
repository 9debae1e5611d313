package gates

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	coreclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// newFleet creates Clusters, and returns a Fleet with the stages dev and prod. Each member has a ConfigMap with its Cluster's name.
func (a app) newFleet(clusters ...string) *core.Fleet {
	for _, name := range clusters {
		a.AddCluster(name)
	}
	a.pushChart("1")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("dev"), harness.Stage("prod"))
	obj.Spec.Template.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{
		Path: "chart", ValuesObject: &runtime.RawExtension{Raw: []byte(`{"name": "{{ .cluster.name }}"}`)},
	}}
	return obj
}

func (a app) pushChart(value string) {
	a.Commit(harness.Files{"chart/Chart.yaml": harness.ChartYAML, "chart/templates/config.yaml": harness.ConfigMap("{{ .Values.name }}", value)})
}

func (a app) fleetsAs(user string) coreclient.FleetInterface {
	config := rest.CopyConfig(a.Config)
	config.Impersonate.UserName = user
	return clientset.NewForConfigOrDie(config).CoreV1alpha1().Fleets(a.Namespace)
}

func (a app) request(user string, spec core.FleetRequestSpec) error {
	fleets := a.fleetsAs(user)
	post := fleets.RequestApproval
	switch spec.Action {
	case core.FleetActionPromote:
		post, spec.Reason = fleets.RequestPromotion, "for a test"
	case core.FleetActionRollback:
		post = fleets.RequestRollback
	}
	_, err := post(a.T.Context(), a.Name, &core.FleetRequest{Spec: spec}, metav1.CreateOptions{})
	return err
}

func (a app) diffFleet(cluster string, candidate int64) (result *core.DiffResult) {
	fleets, body := a.fleetsAs(approver), &core.FleetDiffRequest{Spec: core.FleetDiffRequestSpec{Cluster: cluster, Candidate: candidate}}
	a.Eventually("the diff", func() bool {
		response, err := fleets.RequestDiff(a.T.Context(), a.Name, body, metav1.CreateOptions{})
		require.NoError(a.T, err)
		body, result = &core.FleetDiffRequest{Continue: response.Continue}, response.Result
		return result != nil
	})
	return result
}

func (a app) awaitMember(cluster string, state core.FleetMemberState) (found core.FleetMember) {
	a.T.Helper()
	a.AwaitFleet(fmt.Sprint(cluster, " to be ", state), func(status *core.FleetStatus) bool {
		for _, found = range status.Members {
			if found.Cluster == cluster && found.State == state {
				return true
			}
		}
		return false
	})
	return found
}

func TestAFleetIsApprovedPromotedAndRolledBackByDifferentUsers(t *testing.T) {
	a := newApp(t)
	obj := a.newFleet("dev", "prod")
	obj.Spec.Rollout.Stages[0].Soak, obj.Spec.Rollout.Stages[1].Approval = &metav1.Duration{Duration: time.Second}, &core.ApprovalSpec{}
	_, err := a.fleetsAs(tenant).Create(t.Context(), obj, metav1.CreateOptions{})
	require.NoError(t, err)
	on := func(action core.FleetAction, stage string, candidate int64) core.FleetRequestSpec {
		return core.FleetRequestSpec{Action: action, Stage: stage, Candidate: candidate}
	}

	a.AwaitFleetReason(1, core.ReasonWaitingForApproval)
	a.AwaitEvent("ApprovalRequested", "kubectl convoy fleet approve app --stage prod --candidate 1")
	require.ErrorContains(t, a.request(tenant, on(core.FleetActionApprove, "prod", 1)), `cannot create resource "fleets/approval"`)
	a.bind(tenant, "convoy-approver", "fleets/approval")
	require.ErrorContains(t, a.request(tenant, on(core.FleetActionApprove, "prod", 1)), "has written the template")
	require.NoError(t, a.request(approver, on(core.FleetActionApprove, "prod", 1)))
	a.AwaitFleetReason(1, core.ReasonSucceeded)

	a.EditFleet(func(spec *core.FleetSpec) { spec.Rollout.Stages[0].Soak.Duration = time.Hour })
	a.pushChart("2")
	a.AwaitFleetReason(2, core.ReasonSoaking)
	assert.True(t, apierrors.IsForbidden(a.request(approver, on(core.FleetActionPromote, "dev", 2))))
	require.NoError(t, a.request(tenant, on(core.FleetActionPromote, "dev", 2)))
	a.AwaitFleetReason(2, core.ReasonWaitingForApproval)

	diff := a.diffFleet("prod", 2)
	require.Len(t, diff.Objects, 2, diff.Failure)
	assert.Contains(t, diff.Objects[0].Diff, "+        commit: "+a.Git("rev-parse", "HEAD"))
	assert.Regexp(t, `-  value: "1"\n\+  value: "2"`, diff.Objects[1].Diff)
	assert.Contains(t, a.diffFleet(harness.ClusterName, 2).Failure, "no stage of the Fleet has the Cluster")
	assert.True(t, apierrors.IsConflict(a.request(approver, on(core.FleetActionApprove, "prod", 1))))
	assert.Equal(t, "1", a.ConfigMapValue("prod"))
	require.NoError(t, a.request(approver, on(core.FleetActionApprove, "prod", 2)))
	a.AwaitFleetReason(2, core.ReasonSucceeded)

	assert.True(t, apierrors.IsForbidden(a.request(approver, on(core.FleetActionRollback, "prod", 2))))
	require.NoError(t, a.request(tenant, on(core.FleetActionRollback, "prod", 2)))
	a.Member("prod").AwaitReady(3)
	assert.Equal(t, []string{"2", "1"}, []string{a.ConfigMapValue("dev"), a.ConfigMapValue("prod")})
	history, err := a.fleetsAs(approver).GetHistory(t.Context(), a.Name, metav1.GetOptions{})
	require.NoError(t, err)
	require.Len(t, history.Requests, 4)
	assert.Equal(t, []string{tenant, "for a test"}, []string{history.Requests[1].User, history.Requests[1].Reason})
	assert.Regexp(t, `2 +\w{7} +1 +prod +RolledBack +ada +\w+ +rolled back by user "tenant"`, a.MustKubectl("get", "fleet", a.Name, "--subresource=history"))
}

func TestAFleetDiscardsTheApprovalsOfEarlierApprovers(t *testing.T) {
	a := newApp(t)
	obj := a.newFleet("dev", "prod")
	obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{Count: new(int32(2))}
	a.Create(obj)
	a.AwaitFleetReason(1, core.ReasonWaitingForApproval)
	require.NoError(t, a.request(approver, core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: "prod", Candidate: 1}))

	a.EditFleet(func(spec *core.FleetSpec) {
		spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{Groups: []string{"sre"}}
	})
	status := a.AwaitFleet("the request to be handled", func(status *core.FleetStatus) bool { return status.LastHandledRequest == 1 }).Status
	assert.Contains(t, status.Stages[1].Message, "needs 1 more approval from group sre")
}

func TestAnEditOfAFleetsTemplateIsACandidateAndKeepsOtherHooks(t *testing.T) {
	a := newApp(t)
	a.Create(a.newFleet("dev", "prod"))
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	dev, prod := a.Member("dev"), a.Member("prod")
	prod.EditHooks(func(lifecycle *core.ReleaseLifecycle) { lifecycle.PreDelete = hooks{gate("theirs")} })

	// Only a hook changes, so the member was Ready on the same spec a moment ago.
	smoke := harness.Pod("smoke", "true")
	smoke.OnFailure = core.FailureFail
	a.EditFleet(func(spec *core.FleetSpec) { spec.Template.Lifecycle.PostSync = hooks{smoke} })
	dev.FinishHookPod(core.PhasePostSync, "smoke", 1)
	a.AwaitFleetReason(2, core.ReasonHalted)
	assert.Empty(t, prod.Release().Lifecycle.PostSync)

	// A new Cluster of the later stage gets the earlier template.
	a.AddCluster("prod-new")
	assert.Empty(t, a.Member("prod-new").AwaitReady(1).Lifecycle.PostSync)
	var revisions core.FleetRevisionList
	require.NoError(t, json.Unmarshal([]byte(a.MustKubectl("get", "fleetrevisions", "--output=json")), &revisions))
	assert.Len(t, revisions.Items, 2)

	require.NoError(t, dev.RequestHookAction(core.ActionRetry, dev.AwaitState(core.PhasePostSync, "smoke", core.HookFailed).Reference()))
	for _, member := range []*harness.App{dev, prod, a.Member("prod-new")} {
		member.FinishHookPod(core.PhasePostSync, "smoke", 0)
	}
	a.AwaitFleetReason(2, core.ReasonSucceeded)
	assert.Equal(t, "theirs", prod.Release().Lifecycle.PreDelete[0].Name)
}

func TestApplyingAFleetAgainChangesNothing(t *testing.T) {
	a := newApp(t)
	obj := a.newFleet("dev", "prod")
	obj.SetGroupVersionKind(core.SchemeGroupVersion.WithKind("Fleet"))
	obj.Spec.Template.Lifecycle.PreDelete = hooks{harness.Job("backup", "true")}
	manifest, err := json.Marshal(obj)
	require.NoError(t, err)
	require.NotContains(t, string(manifest), "clusterRef")
	apply := func() {
		// kubectl validates a List against the OpenAPI schema, which must not require clusterRef.
		output, err := a.KubectlWithInput(`{"apiVersion": "v1", "kind": "List", "items": [`+string(manifest)+`]}`, "apply", "--server-side", "--filename=-")
		require.NoError(t, err, output)
	}
	apply()
	before := a.AwaitFleetReason(1, core.ReasonSucceeded)
	apply()
	requestedAt := a.RequestReconcile(&core.Fleet{}, a.Name)
	after := a.AwaitFleet("the poll", func(status *core.FleetStatus) bool { return status.LastHandledReconcileAt == requestedAt })
	before.Status.LastHandledReconcileAt = requestedAt
	assert.Equal(t, before.Status, after.Status)
	assert.Equal(t, int64(1), a.Member("prod").Release().Generation)
}

func TestTheEditorOfAMemberCannotGetPastAFleet(t *testing.T) {
	a := newApp(t)
	const editor = "editor"
	a.bind(editor, "convoy-release-editor", "releases/sync")
	forbidden := func(want string, args ...string) {
		t.Helper()
		output, err := a.Kubectl(append(args, "--as="+editor)...)
		require.Error(t, err, output)
		assert.Contains(t, output, want)
	}
	other := a.Member("prod-b").NewRelease(core.ReleaseLifecycle{})
	other.Spec.ClusterRef.Name, other.Spec.Suspend = "prod-b", true
	a.Create(other)
	a.Create(a.newFleet("dev", "prod-a", "prod-b"))
	assert.Equal(t, core.ReasonConflict, a.awaitMember("prod-b", core.FleetMemberBlocked).Reason)
	a.awaitMember("prod-a", core.FleetMemberPassed)

	forbidden("requires permission to update that Fleet", "label", "release", "app-prod-b", core.LabelFleet+"=app")
	forbidden("fleets/status", "label", "release", "app-prod-a", "--overwrite", core.LabelFleetStage+"=dev")
	forbidden("fleets/status", "annotate", "release", "app-dev", "--overwrite", core.AnnotationFleetCandidate+"=2")
	a.MustKubectl("patch", "release", "app-dev", "--type=merge", "--as="+editor, `--patch={"spec": {"syncPolicy": {"automatic": false}}}`)
	a.Member("dev").Await("the edit to be undone", func(release *core.Release) bool { return release.Spec.SyncPolicy.Automatic })
	assert.Equal(t, int64(1), a.Member("prod-b").Release().Generation)

	a.MustKubectl("patch", "release", "app-prod-b", "--type=merge", "--as="+tenant,
		fmt.Sprintf(`--patch={"metadata": {"labels": {%q: "app"}}, "spec": {"suspend": false, "syncPolicy": {"automatic": false}}}`, core.LabelFleet))
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	assert.Equal(t, other.UID, a.Member("prod-b").Release().UID)

	// Permission to write Fleets is not permission to write Releases.
	a.Grant("author", harness.Rule(core.GroupName, "fleets", "create", "delete"))
	_, err := a.fleetsAs("author").Create(t.Context(), a.Named("second").NewFleet(core.ReleaseLifecycle{}), metav1.CreateOptions{})
	require.ErrorContains(t, err, "requires permission to create releases")
	require.ErrorContains(t, a.fleetsAs("author").Delete(t.Context(), a.Name, metav1.DeleteOptions{}), "requires permission to delete releases")
}

func TestAFleetNamesAMemberThatIsInvalidAndObeysPolicies(t *testing.T) {
	a := newApp(t)
	a.createPolicy(extensions.ReleasePolicySpec{Windows: closedWindow()})
	obj := a.newFleet("dev-a", "dev-b.c")
	obj.Spec.Template.Spec.TargetNamespace = "{{ .cluster.name }}"
	a.Create(obj)
	assert.Equal(t, core.ReasonInvalidMember, a.awaitMember("dev-b.c", core.FleetMemberBlocked).Reason)
	assert.Contains(t, a.awaitMember("dev-b.c", core.FleetMemberBlocked).Message, "spec.targetNamespace")
	assert.Contains(t, a.diffFleet("dev-b.c", 1).Failure, `an invalid Release for the Cluster "dev-b.c": spec.targetNamespace`)
	a.Member("dev-a").AwaitReason(core.ConditionReady, core.ReasonOutsideWindow)
}

func TestAFleetDeletesItsMembersOnlyWhenItIsSure(t *testing.T) {
	a := newApp(t)
	obj := a.newFleet("dev", "prod-a", "prod-b", "prod-c")
	a.Create(obj.DeepCopy())
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	dev, prod := a.Member("dev"), a.Member("prod-a")

	uid := prod.Release().UID
	a.MustKubectl("delete", "fleet", a.Name, "--cascade=orphan")
	a.Create(obj)
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	assert.Equal(t, uid, prod.AwaitReady(1).UID)

	a.MustKubectl("label", "clusters", "prod-b", "prod-c", harness.StageLabel+"-")
	a.awaitMember("prod-b", core.FleetMemberOrphaned)
	a.awaitMember("prod-c", core.FleetMemberOrphaned)
	a.EditFleet(func(spec *core.FleetSpec) { spec.Prune = true })
	waiting := a.AwaitFleetReason(1, core.ReasonWaitingForApproval)
	assert.Equal(t, "waiting for an approval to delete app-prod-b; delete app-prod-c", fleet.DescribeMemberChanges(&waiting.Status))
	assert.Nil(t, a.Member("prod-b").Release().DeletionTimestamp)
	require.NoError(t, a.request(approver, core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: waiting.Status.MemberChanges}))
	a.Member("prod-b").AwaitDeleted()
	a.Member("prod-c").AwaitDeleted()

	prod.EditHooks(func(lifecycle *core.ReleaseLifecycle) { lifecycle.PreDelete = hooks{gate("backup")} })
	a.MustKubectl("delete", "fleet", a.Name, "--cascade=foreground", "--wait=false")
	prod.AwaitPod(preDelete, "backup")
	assert.Nil(t, dev.Release().DeletionTimestamp)
	prod.FinishHookPod(preDelete, "backup", 0)
	a.Eventually("the Fleet to be deleted", func() bool { return !a.Exists(a.Name, &core.Fleet{}) })
	assert.Empty(t, a.MustKubectl("get", "releases,fleetrevisions", "--output=name"))
	assert.Empty(t, a.ConfigMapValue("dev"))
}
