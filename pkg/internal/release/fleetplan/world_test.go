package fleetplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/fleet"
)

// world is a Fleet named shop with its namespace, in memory. It plays the API server, the controller and the syncer.
type world struct {
	t         *testing.T
	now       time.Time
	fleet     *core.Fleet
	templates map[int64]*core.FleetTemplate
	// desired caches the expanded templates, as the controller does.
	desired  map[string]*core.Release
	commit   int
	clusters map[string]*core.Cluster
	// releases is keyed by the Release's name. A stored object is replaced, and never modified.
	releases map[string]*core.Release
	version  int

	storedAt   time.Time
	stores     int
	changes    []fleet.ChangeType
	rejections map[string]Rejection
	// editInput is optional. It changes each input of Plan.
	editInput func(*Input)
}

// newWorld takes the Fleet's rollout as YAML. Each Cluster is named STAGE-SUFFIX, and has the label stage=STAGE.
func newWorld(t *testing.T, rollout string, clusters ...string) *world {
	w := &world{
		t: t, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), commit: 1, templates: map[int64]*core.FleetTemplate{},
		clusters: map[string]*core.Cluster{}, releases: map[string]*core.Release{}, rejections: map[string]Rejection{}, desired: map[string]*core.Release{},
		fleet: &core.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "shop", UID: "fleet"}},
	}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
clusterSelector: {matchExpressions: [{key: stage, operator: Exists}]}
template: {spec: {source: {type: gitRepository, gitRepository: {name: files}}, targetNamespace: "{{ .cluster.name }}"}}
rollout: {`+rollout+`}`), &w.fleet.Spec))
	w.editTemplate("author", func(*core.FleetTemplate) {})
	for _, name := range clusters {
		stage, _, _ := strings.Cut(name, "-")
		w.label(name, stage)
	}
	return w
}

// stageYAML returns a stage that selects the Clusters with its name as their label.
func stageYAML(name string, fields ...string) string {
	return fmt.Sprintf("{name: %s, clusterSelector: {matchLabels: {stage: %[1]s}}, %s}", name, strings.Join(fields, ", "))
}

func stagesYAML(stages ...string) string { return "stages: [" + strings.Join(stages, ", ") + "]" }

func hashOf(commit int) string { return fmt.Sprintf("%040d", commit) }

func (w *world) editTemplate(user string, edit func(*core.FleetTemplate)) {
	edit(&w.fleet.Spec.Template)
	w.fleet.Generation++
	w.templates[w.fleet.Generation] = w.fleet.Spec.Template.DeepCopy()
	w.fleet.Status.TemplateEdits = append(w.fleet.Status.TemplateEdits, core.FleetTemplateEdit{Generation: w.fleet.Generation, User: user})
}

// label creates or changes a Cluster. With an empty stage, the Fleet does not select it.
func (w *world) label(name, stage string) {
	cluster := &core.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if stage != "" {
		cluster.Labels = map[string]string{"stage": stage}
	}
	w.clusters[name] = cluster
}

func (w *world) setReachable(name string, reachable bool) {
	cluster := w.clusters[name].DeepCopy()
	if cluster.Status.Conditions = nil; !reachable {
		cluster.Status.Conditions = []metav1.Condition{{Type: core.ConditionReady, Status: metav1.ConditionFalse, Message: "connection refused"}}
	}
	w.clusters[name] = cluster
}

func (w *world) release(cluster string) *core.Release { return w.releases["shop-"+cluster] }

// put stores a Release as the API server would. It returns false for a conflict.
func (w *world) put(release *core.Release) bool {
	old := w.releases[release.Name]
	if release.ResourceVersion != ptr.Deref(old, core.Release{}).ResourceVersion {
		return false
	}
	w.version++
	release = release.DeepCopy()
	release.ResourceVersion = fmt.Sprint(w.version)
	desired := func(r *core.Release) any { return []any{r.Spec, r.Pin, fleet.GenerationInputs(r)} }
	if old == nil {
		release.UID, release.Generation = types.UID(release.ResourceVersion), 1
	} else if !equality.Semantic.DeepEqual(desired(release), desired(old)) {
		release.Generation++
	}
	w.releases[release.Name] = release
	return true
}

func (w *world) edit(cluster string, edit func(*core.Release)) {
	release := w.release(cluster).DeepCopy()
	edit(release)
	w.put(release)
}

// report sets the conditions of a member as the syncer would.
func (w *world) report(reason string, clusters ...string) {
	for _, cluster := range clusters {
		w.edit(cluster, func(release *core.Release) {
			ready := metav1.Condition{
				Type: core.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: reason,
				ObservedGeneration: release.Generation, LastTransitionTime: metav1.NewTime(w.now.Truncate(time.Second)),
			}
			if reason == core.ReasonSucceeded {
				ready.Status = metav1.ConditionTrue
			}
			meta.SetStatusCondition(&release.Status.Conditions, ready)
			meta.RemoveStatusCondition(&release.Status.Conditions, core.ConditionStalled)
			if ready.Type, ready.Status = core.ConditionStalled, metav1.ConditionTrue; reason == core.ReasonHookFailed || reason == core.ReasonRolledBack {
				meta.SetStatusCondition(&release.Status.Conditions, ready)
			}
			release.Status.Render = &core.RenderStatus{Origin: "origin", RenderRef: "render"}
			release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{Number: 1, RenderRef: "render"}}
		})
	}
}

func (w *world) input() Input {
	input := Input{
		Now: w.now, Fleet: w.fleet, Clusters: slices.Collect(maps.Values(w.clusters)), Releases: slices.Collect(maps.Values(w.releases)), Fresh: true,
		Sources: []core.FleetSource{{Kind: fleet.GitRepository, Name: "files", Revision: hashOf(w.commit)}}, StoredAt: w.storedAt, Rejections: w.rejections,
		Desired: func(candidate *core.FleetCandidate, cluster *core.Cluster) (*core.Release, error) {
			key := fmt.Sprint(candidate.Number, candidate.TemplateGeneration, " ", candidate.Sources[0].Revision, cluster.Name)
			var err error
			if w.desired[key] == nil {
				w.desired[key], err = fleet.Desired(w.fleet, w.templates[candidate.TemplateGeneration], candidate, cluster)
			}
			return w.desired[key], err
		},
	}
	if w.editInput != nil {
		w.editInput(&input)
	}
	return input
}

func (w *world) store(decision Decision) {
	if decision.Store {
		old := w.fleet.Status
		w.fleet.Status, w.storedAt, w.stores = decision.Status, w.now, w.stores+1
		for _, change := range fleet.Changes(w.fleet, &old) {
			w.changes = append(w.changes, change.Type)
		}
	}
}

// write stores a member as the controller does, whose request has no status.
func (w *world) write(release *core.Release) bool {
	release.Status = ptr.Deref(w.releases[release.Name], core.Release{}).Status
	return w.put(release)
}

func (w *world) markDeleted(release *core.Release) {
	release = release.DeepCopy()
	release.DeletionTimestamp = &metav1.Time{Time: w.now}
	w.put(release)
}

func (w *world) finishDeletions() {
	maps.DeleteFunc(w.releases, func(_ string, release *core.Release) bool { return release.DeletionTimestamp != nil })
}

func (w *world) reconcile() Decision {
	decision := Plan(w.input())
	w.store(decision)
	for _, release := range decision.Write {
		require.True(w.t, w.write(release), release.Name)
	}
	for _, release := range decision.Delete {
		w.markDeleted(release)
	}
	return decision
}

// settle reconciles until there is nothing left to do at this time, with no delay of the status.
func (w *world) settle() Decision {
	w.t.Helper()
	for range 10 {
		w.storedAt = time.Time{}
		if decision := w.reconcile(); !decision.Store && len(decision.Write)+len(decision.Delete) == 0 {
			return decision
		}
	}
	require.FailNow(w.t, "the Fleet does not settle")
	return Decision{}
}

func (w *world) push() {
	w.commit++
	w.settle()
}

func (w *world) wait(duration time.Duration) {
	w.now = w.now.Add(duration)
	w.settle()
}

func (w *world) pass(clusters ...string) {
	w.report(core.ReasonSucceeded, clusters...)
	w.settle()
}

func (w *world) fail(clusters ...string) {
	w.report(core.ReasonHookFailed, clusters...)
	w.settle()
}

// post checks and stores a request as the API server does.
func (w *world) post(user string, spec core.FleetRequestSpec) error {
	request := core.FleetRequestStatus{FleetRequestSpec: spec, ID: int64(len(w.fleet.Status.Requests) + 1), User: user, RequestedAt: metav1.NewTime(w.now)}
	if err := fleet.CheckRequest(w.fleet, request); err != nil {
		return err
	}
	if err := fleet.CheckApprover(w.fleet, request, nil); err != nil {
		return err
	}
	w.fleet.Status.Requests = append(w.fleet.Status.Requests, request)
	return nil
}

func (w *world) request(user string, action core.FleetAction, stage string, candidate int64) error {
	err := w.post(user, core.FleetRequestSpec{Action: action, Stage: stage, Candidate: candidate})
	w.settle()
	return err
}

func (w *world) approveMembers() {
	w.t.Helper()
	require.NotEmpty(w.t, w.fleet.Status.MemberChanges)
	require.NoError(w.t, w.post("ada", core.FleetRequestSpec{Action: core.FleetActionApprove, MemberChanges: w.fleet.Status.MemberChanges}))
	w.settle()
}

func (w *world) ready() metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(w.fleet.Status.Conditions, core.ConditionReady), metav1.Condition{})
}

// wantStages compares the stages with a text such as "dev:2:Soaking prod:1:Passed".
func (w *world) wantStages(want string) {
	w.t.Helper()
	var got []string
	for _, stage := range w.fleet.Status.Stages {
		got = append(got, fmt.Sprintf("%s:%d:%s", stage.Name, stage.Candidate, stage.Phase))
	}
	require.Equal(w.t, want, strings.Join(got, " "), w.ready().Message)
}

// wantMembers compares the members with a text such as "dev-a:2:Passed prod-a:0:Pending".
func (w *world) wantMembers(want string) {
	w.t.Helper()
	var got []string
	for _, member := range w.fleet.Status.Members {
		got = append(got, fmt.Sprintf("%s:%d:%s", member.Cluster, member.Candidate, member.State))
	}
	require.Equal(w.t, want, strings.Join(got, " "), w.ready().Message)
}

// install lets the first candidate pass every stage.
func (w *world) install() *world {
	w.t.Helper()
	for range 20 {
		if w.settle(); w.ready().Status == metav1.ConditionTrue {
			w.changes = nil
			return w
		}
		w.help()
	}
	require.FailNow(w.t, "the Fleet does not become Ready", w.ready().Message)
	return nil
}

// help makes every member Ready, approves every candidate, and lets every soak end.
func (w *world) help() {
	for _, stage := range w.fleet.Status.Stages {
		if candidate := fleet.AwaitingApproval(w.fleet, stage.Name); candidate != nil {
			_ = w.post(fmt.Sprint("user-", len(w.fleet.Status.Requests)), core.FleetRequestSpec{Action: core.FleetActionApprove, Stage: stage.Name, Candidate: candidate.Number})
		}
		if stage.SoakEndsAt != nil && stage.SoakEndsAt.After(w.now) {
			w.now = stage.SoakEndsAt.Time
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.releases)) {
		w.report(core.ReasonSucceeded, w.releases[name].Spec.ClusterRef.Name)
	}
}
