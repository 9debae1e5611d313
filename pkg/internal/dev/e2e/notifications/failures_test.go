package notifications

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
)

// slowPod never becomes healthy, because there is no node.
const slowPod = "---\n{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {containers: [{name: main, image: none}]}}\n"

func withDeadline(release *core.Release) {
	release.Spec.HealthAssessment.Deadline = &metav1.Duration{Duration: time.Second}
}

func (a app) awaitRetry() {
	a.T.Helper()
	a.Await("a retry to fail", func(release *core.Release) bool {
		failure := release.Status.LastAttempted.Failure
		return failure != nil && failure.Count > 1
	})
}

func TestEachKindOfFailureIsAnnouncedOnceAndSoIsItsRecovery(t *testing.T) {
	t.Parallel()
	setURL := func(a app, url string) {
		a.MustKubectl("patch", "cvgit", harness.RepositoryName, "--type=merge", fmt.Sprintf(`--patch={"spec":{"url":%q}}`, url))
	}
	pushFix := func(a app) { a.push(settings("fixed")) }
	var isRejecting atomic.Bool
	for name, test := range map[string]struct {
		release func(*core.Release)
		// fail returns the commit that the notification must name, if any.
		fail func(app) string
		fix  func(app)
		// want are the failures in order. The last one must have the cause.
		want  []string
		cause string
	}{
		"source": {
			fail: func(a app) string { setURL(a, a.GitURL+"/missing"); return "" },
			fix:  func(a app) { setURL(a, a.GitURL+"/"+a.Namespace) },
			want: []string{"SourceFailed"}, cause: harness.RepositoryName,
		},
		"render": {
			fail: func(a app) string { return a.push("kind: [") },
			fix:  pushFix, want: []string{"RenderFailed"}, cause: "all.yaml",
		},
		"dry run": {
			fail: func(a app) string {
				defer a.awaitRetry()
				return a.push(harness.ConfigMap("Not_Valid", "2"))
			},
			fix: pushFix, want: []string{"SyncFailed"}, cause: "Not_Valid",
		},
		"hook": {
			fail: func(a app) string {
				commit := a.push(settings("2") + "---\n{apiVersion: v1, kind: Pod, metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}, " +
					"spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}\n")
				a.FinishHookPod(core.PhasePreSync, "pod/migrate", 3)
				return commit
			},
			fix: pushFix, want: []string{"HookFailed"}, cause: "3",
		},
		"wave": {
			fail: func(a app) string {
				defer a.awaitRetry()
				isRejecting.Store(true)
				a.Intercept(&corev1.ConfigMap{}, func(request *admissionv1.AdmissionRequest) error {
					if isRejecting.Load() && request.Name == "later" {
						return errors.New("not today")
					}
					return nil
				})
				return a.push(settings("2") + harness.ConfigMap("later", "2", core.AnnotationSyncWave+": '1'"))
			},
			fix: func(app) { isRejecting.Store(false) }, want: []string{"SyncFailed"}, cause: "not today",
		},
		"health deadline": {
			release: withDeadline,
			fail:    func(a app) string { return a.push(settings("2") + slowPod) },
			fix:     pushFix, want: []string{"Degraded"}, cause: "slow",
		},
		"rollback": {
			release: func(release *core.Release) {
				withDeadline(release)
				release.Spec.FailurePolicy.Rollback = core.RollbackOnReleaseFailure
			},
			fail: func(a app) string { return a.push(settings("2") + slowPod) },
			fix:  pushFix, want: []string{"Degraded", "RolledBack"}, cause: "did not become healthy in time",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			server := a.webhook("all", "events: [SourceFailed, RenderFailed, SyncFailed, HookFailed, Degraded, RolledBack, Recovered, Deleted]")
			if a.install(); test.release != nil {
				a.Edit(test.release)
				a.AwaitReady(1)
			}

			commit := test.fail(a)
			message := a.awaitEvent(server, test.want[len(test.want)-1])
			assert.Equal(t, []any{notification.Failure, a.Name, harness.ClusterName}, []any{message.Outcome, message.Release.Name, message.Cluster})
			assert.Contains(t, message.Cause, test.cause)
			assert.True(t, strings.HasPrefix(message.Command, "kubectl convoy release "), message.Command)
			if commit != "" {
				require.Len(t, message.Sources, 1)
				assert.Equal(t, []string{commit, a.GitURL + "/" + a.Namespace}, []string{message.Sources[0].Revision, message.Sources[0].URL})
			}
			assert.Equal(t, test.want, eventsOf(server))

			test.fix(a)
			a.awaitEvent(server, "Recovered")
			// Deleted comes last, so nothing else can still be on its way.
			a.Delete()
			a.awaitEvent(server, "Deleted")
			assert.Equal(t, append(test.want, "Recovered", "Deleted"), eventsOf(server))
		})
	}
}
