package harness

import (
	"context"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// StageLabel is the label by which NewFleet selects Clusters, and by which Stage selects among them.
const StageLabel = "stage"

// Stage returns a stage that selects the Clusters whose StageLabel is its name.
func Stage(name string) core.FleetStage {
	return core.FleetStage{Name: name, ClusterSelector: &metav1.LabelSelector{MatchLabels: map[string]string{StageLabel: name}}}
}

// NewFleet returns a Fleet with the App's name, whose members are like the result of NewRelease. It does not create the Fleet.
func (a *App) NewFleet(hooks core.ReleaseLifecycle, stages ...core.FleetStage) *core.Fleet {
	spec := a.NewRelease(hooks).Spec
	spec.ClusterRef = core.Reference{}
	return &core.Fleet{
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name},
		Spec: core.FleetSpec{
			ClusterSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: StageLabel, Operator: metav1.LabelSelectorOpExists}}},
			Template:        core.FleetTemplate{Spec: spec, Lifecycle: hooks},
			Rollout:         core.FleetRollout{Stages: stages},
		},
	}
}

// AddCluster creates a Cluster for the sandbox's own cluster. Its StageLabel is the part of its name before the first hyphen.
func (a *App) AddCluster(name string) {
	a.T.Helper()
	stage, _, _ := strings.Cut(name, "-")
	a.Create(&core.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{StageLabel: stage}}, Spec: core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
	})
}

// Member returns a copy of the App whose methods work on the Fleet's Release for a Cluster.
func (a *App) Member(cluster string) *App {
	return a.Named(fleet.MemberName(a.Name, cluster))
}

// Fleet reads the Fleet with the App's name.
func (a *App) Fleet() *core.Fleet {
	a.T.Helper()
	obj := &core.Fleet{}
	require.NoError(a.T, a.Client.Get(a.T.Context(), a.Key(a.Name), obj))
	return obj
}

// EditFleet changes the Fleet's spec with a single patch.
func (a *App) EditFleet(change func(*core.FleetSpec)) {
	a.T.Helper()
	before := a.Fleet()
	obj := before.DeepCopy()
	change(&obj.Spec)
	require.NoError(a.T, a.Client.Patch(a.T.Context(), obj, client.MergeFrom(before)))
}

// AwaitFleet waits until the status of the Fleet's current generation matches, and returns the Fleet.
func (a *App) AwaitFleet(what string, matches func(*core.FleetStatus) bool) (obj *core.Fleet) {
	a.T.Helper()
	if wait.PollUntilContextTimeout(a.T.Context(), PollInterval, WaitTimeout, true, func(ctx context.Context) (bool, error) {
		obj = &core.Fleet{}
		return a.Client.Get(ctx, a.Key(a.Name), obj) == nil && obj.Status.ObservedGeneration == obj.Generation && matches(&obj.Status), nil
	}) != nil {
		output, _ := a.Kubectl("get", "fleet", a.Name, "--output=yaml")
		_, status, _ := strings.Cut(output, "\nstatus:")
		a.T.Fatalf("Timed out waiting for %s. The Fleet's status:%s", what, status)
	}
	return obj
}

// AwaitFleetReason waits until the Fleet's newest candidate has a number, and its Ready condition has a reason.
func (a *App) AwaitFleetReason(candidate int64, reason string) *core.Fleet {
	a.T.Helper()
	return a.AwaitFleet("the reason "+reason, func(status *core.FleetStatus) bool {
		latest, ready := fleet.Latest(status), meta.FindStatusCondition(status.Conditions, core.ConditionReady)
		return latest != nil && latest.Number == candidate && ready != nil && ready.Reason == reason
	})
}
