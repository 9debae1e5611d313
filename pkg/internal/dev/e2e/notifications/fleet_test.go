package notifications

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider/providertest"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAFleetsRolloutIsAnnouncedAcrossAKillAndItsDeletion(t *testing.T) {
	a := newSerialApp(t)
	ofReleases := a.webhook("releases", "")
	server := a.webhook("fleets", "events: [FleetApprovalRequested, FleetStagePassed, FleetCompleted, FleetHalted, FleetFailed, FleetRecovered]")
	push := func(template string) string {
		return a.Commit(harness.Files{"chart/Chart.yaml": harness.ChartYAML, "chart/templates/config.yaml": template})
	}
	commit := push(harness.ConfigMap("{{ .Values.name }}", "1"))
	a.awaitPoll()
	a.AddCluster("dev")
	a.AddCluster("prod")
	obj := a.NewFleet(core.ReleaseLifecycle{}, harness.Stage("dev"), harness.Stage("prod"))
	obj.Spec.Rollout.Stages[1].Approval = &core.ApprovalSpec{}
	obj.Spec.Template.Spec.Content = core.Content{Type: core.ContentHelm, Helm: &core.HelmContent{
		Path: "chart", ValuesObject: &runtime.RawExtension{Raw: []byte(`{"name": "{{ .cluster.name }}"}`)},
	}}
	a.Create(obj)

	asked := a.awaitEvent(server, "FleetApprovalRequested")
	assert.Equal(t, []any{a.Name, "prod", int64(1), commit}, []any{asked.Fleet.Name, asked.Stage, asked.Candidate, asked.Sources[0].Revision})
	a.awaitStatus("fleets", "to have no backlog", func(status extensions.NotifierStatus) bool {
		return status.Backlog == 0 && status.LastDeliveredAt != nil
	})
	server.FailAll(unavailable)
	// The author of the template may not approve it.
	a.MustKubectl(append(strings.Fields(asked.Command)[1:], "--as=ada", "--as-group=system:masters")...)
	a.AwaitFleetReason(1, core.ReasonSucceeded)

	a.AddCluster("other")
	a.AwaitFleetReason(1, core.ReasonUnassignedCluster)
	a.MustKubectl("label", "clusters.core.convoy.kumodo.io", "other", harness.StageLabel+"-")
	a.AwaitFleetReason(1, core.ReasonSucceeded)
	push(`{{ fail "the chart is broken" }}`)
	a.AwaitFleetReason(2, core.ReasonHalted)

	require.NoError(t, a.Signal(controllerManager, syscall.SIGKILL))
	a.MustKubectl("delete", "fleet", a.Name, "--timeout="+harness.WaitTimeout.String())
	server.Recover()
	// A change of the Secret ends the backoff.
	a.putSecret("credential", credential+"\n")
	assert.Contains(t, a.awaitEvent(server, "FleetHalted").Cause, "it has failed on dev")
	var got []string
	for _, delivery := range server.Received() {
		got = append(got, fmt.Sprintf("%s %d %s", delivery.Message.Event, delivery.Message.Candidate, delivery.Message.Stage))
	}
	assert.Equal(t, []string{
		"FleetStagePassed 1 dev", "FleetApprovalRequested 1 prod", "FleetStagePassed 1 prod", "FleetCompleted 1 prod",
		"FleetFailed 0 ", "FleetRecovered 0 ", "FleetHalted 2 dev",
	}, got)
	a.Eventually("the queue to be deleted", func() bool {
		return apierrors.IsNotFound(a.Client.Get(t.Context(), client.ObjectKey{Name: string(obj.UID)}, &extensions.NotificationQueue{}))
	})

	a.awaitEvent(ofReleases, "Deleted")
	assert.False(t, slices.ContainsFunc(ofReleases.Received(), func(delivery providertest.Delivery) bool { return delivery.Message.Release.Name == "" }))
	a.MustKubectl("convoy", "notifier", "test", "fleets")
	assert.Equal(t, "example", a.awaitEvent(server, "Test").Fleet.Name)
}
