package delivery

import (
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func kstatusOf(t *testing.T, obj client.Object) status.Status {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	require.NoError(t, err)
	result, err := status.Compute(&unstructured.Unstructured{Object: fields})
	require.NoError(t, err)
	return result.Status
}

func TestKstatusAndKubectlWaitReportTheCorrectStateAtEachStep(t *testing.T) {
	a := newApp(t)
	isReady := func() bool {
		_, err := a.Kubectl("wait", "release/app", "--for=condition=Ready", "--timeout=0")
		return err == nil
	}
	commit(a, slowPod)
	created := a.NewRelease(core.ReleaseLifecycle{})
	a.Create(created)
	assert.Equal(t, status.InProgressStatus, kstatusOf(t, created))
	assert.Equal(t, status.InProgressStatus, kstatusOf(t, awaitMessage(a, core.ConditionApplied, core.ReasonSucceeded)))
	assert.False(t, isReady())

	makeReady(a)
	a.MustKubectl("wait", "release/app", "--for=condition=Ready", "--timeout="+harness.WaitTimeout.String())
	assert.Equal(t, status.CurrentStatus, kstatusOf(t, a.Release()))

	// Neither kstatus nor kubectl wait may mistake the Ready condition of the old generation for that of the new generation.
	assert.Equal(t, status.InProgressStatus, kstatusOf(t, a.Edit(asChart)))
	assert.False(t, isReady())
	assert.Equal(t, status.FailedStatus, kstatusOf(t, awaitMessage(a, core.ConditionReady, core.ReasonRenderFailed)))
}

func TestASyncAndADeletionAreRecordedAsEvents(t *testing.T) {
	a := newApp(t)
	short := commit(a, baseConfigMap)[:7]
	create(a, manualSync)
	a.AwaitEvent(core.ReasonWaitingForSync, short)
	a.Sync()
	requester := a.AwaitReady(1).Status.LastAttempted.RequestedBy
	assert.Equal(t, "Sync 1 of commit "+short+" started at the request of "+requester, a.AwaitEvent("SyncStarted", "").Message)
	succeeded := a.AwaitEvent("SyncSucceeded", "Sync 1 of commit "+short)
	assert.Equal(t, corev1.EventTypeNormal, succeeded.Type)
	assert.EqualValues(t, 1, succeeded.Count)
	assert.Contains(t, a.MustKubectl("describe", "release", "app"), succeeded.Message)

	a.Delete()
	a.AwaitEvent(core.ReasonDeleting, "Deleting the Release")
}

func TestAnIdleReleaseIsNotWrittenAgain(t *testing.T) {
	a := newApp(t)
	editRepository(a, func(spec *source.GitRepositorySpec) { spec.Interval = duration(time.Second) })
	deploy(a, baseConfigMap, withMigration)
	a.Commit(files{"active/all.yaml": harness.ConfigMap("active", "0")})
	active := a.Named("active")
	create(active, func(release *core.Release) {
		release.Spec.Source.GitRepository.Ref.Branch, release.Spec.Content.Manifests.Paths = "main", []string{"active"}
	})
	a.Git("tag", "idle")
	a.Edit(withGitRef(core.GitRef{Tag: "idle"}))
	a.AwaitReady(1)
	active.AwaitReady(1)
	a.AwaitExecutor()
	a.AwaitReady(1)
	awaitRepository(a, metav1.ConditionTrue, "")
	versions := func() string {
		return a.MustKubectl("get", "release/app", "gitrepository/files", "cluster/local", "--output=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()

	// Two things make the syncer reconcile the idle Release: a write to one of its objects, and a poll that finds a new commit.
	for i, value := range []string{"1", "2", "3"} {
		patch(a, &corev1.ConfigMap{}, "stays", `{"metadata": {"labels": {"touched": "`+value+`"}}}`)
		a.CommitWithoutPoll(files{"active/all.yaml": harness.ConfigMap("active", value)})
		active.AwaitReady(int64(i + 2))
	}
	assert.Equal(t, before, versions())
}
