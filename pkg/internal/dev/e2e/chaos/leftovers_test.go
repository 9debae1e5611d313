package chaos

import (
	"context"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// deleteLeftovers deletes the HookRuns, Jobs and Pods of a deleted Release. convoy keeps the HookRuns for 30 days, and never
// deletes a workload with cleanup: Never. The test deletes a Release every few seconds, so each restart of a program would
// otherwise have more objects to read than the one before.
func (u *user) deleteLeftovers(deleted *releaseInstance) {
	require.NoError(u.t, u.view.catchUp(u.t.Context()))
	deleted.leftoversDeletedAfter = u.view.now()
	for _, namespace := range []string{deleted.namespace, u.runAs.Namespace} {
		for _, kind := range []client.Object{&core.HookRun{}, &batchv1.Job{}, &corev1.Pod{}} {
			u.mustSucceed(func(ctx context.Context) error {
				return sandbox.Client.DeleteAllOf(ctx, kind, client.InNamespace(namespace),
					client.MatchingLabels{core.LabelReleaseUID: string(deleted.uid)}, client.PropagationPolicy(metav1.DeletePropagationBackground))
			})
		}
	}
	u.counts["deletions of a deleted Release's HookRuns and workloads"]++
}
