// Package policy decides which ReleasePolicies apply to a Release, and which of them hold it back. The syncer and the API server
// both use it, because they must get the same answer.
package policy

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/window"
)

// The hooks of a sync's policies are copied into the Release's status, which has only limited space.
const (
	// MaxSize limits the Size of one policy's hooks.
	MaxSize = 64 << 10
	// MaxTotalSize limits the Size of the hooks of all policies that select one Release.
	MaxTotalSize = 192 << 10
)

// Size returns the number of bytes that hooks and their runs take in the status of a Release.
func Size(hooks *core.ReleaseLifecycle) int {
	// The generated Size method writes to the quantities in a template, and the hooks may be shared with a cache.
	size := hooks.DeepCopy().Size()
	for _, phase := range protocol.Phases {
		size += protocol.RunSize * len(protocol.Hooks(hooks, phase))
	}
	return size
}

// Select returns the policies that apply to a Release, sorted by name.
func Select(all []extensions.ReleasePolicy, release *core.Release, namespaceLabels map[string]string) []extensions.ReleasePolicy {
	selected := slices.DeleteFunc(slices.Clone(all), func(policy extensions.ReleasePolicy) bool {
		return !matches(policy.Spec.NamespaceSelector, namespaceLabels) || !matches(policy.Spec.ReleaseSelector, release.Labels)
	})
	slices.SortFunc(selected, func(a, b extensions.ReleasePolicy) int { return cmp.Compare(a.Name, b.Name) })
	return selected
}

// matches treats an invalid selector as a match, so that an error cannot turn a policy off.
func matches(selector *metav1.LabelSelector, values map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(labels.Set(values))
}

// Snapshots returns the copies of the policies that a sync or a deletion stores when it begins.
func Snapshots(policies []extensions.ReleasePolicy) (snapshots []core.PolicySnapshot) {
	for _, policy := range policies {
		snapshots = append(snapshots, core.PolicySnapshot{
			Name: policy.Name, UID: policy.UID, Generation: policy.Generation, Lifecycle: *policy.Spec.Lifecycle.DeepCopy(), RunAs: policy.Spec.RunAs.DeepCopy(),
		})
	}
	return snapshots
}

// IsSnapshotOf reports whether a snapshot is a copy of the policy as it is now.
func IsSnapshotOf(snapshot core.PolicySnapshot, policy extensions.ReleasePolicy) bool {
	return snapshot.UID == policy.UID && snapshot.Generation == policy.Generation
}

// Windows returns the lists of windows that apply to a sync, without those that the sync may override.
func Windows(release *core.Release, policies []extensions.ReleasePolicy, override *core.WindowOverride) (lists []window.List) {
	override = cmp.Or(override, &core.WindowOverride{})
	for _, policy := range policies {
		if len(policy.Spec.Windows) > 0 && !slices.Contains(override.Policies, policy.Name) {
			lists = append(lists, window.List{Policy: policy.Name, Windows: policy.Spec.Windows})
		}
	}
	if own := ptr.Deref(release.Spec.SyncPolicy.Windows, nil); len(own) > 0 && !override.Own {
		lists = append(lists, window.List{Windows: own})
	}
	return lists
}

// HasStuckHook reports whether a hook of the policy holds the Release back: the hook has failed, is waiting for an approval, or
// reports why it cannot go on.
func HasStuckHook(release *core.Release, policy string) bool {
	return slices.ContainsFunc(protocol.Summarize(release).All, func(run protocol.Run) bool {
		name, isOfPolicy := protocol.PolicyOf(run.Name)
		return isOfPolicy && run.Source == core.HookFromPolicy && name == policy && (run.Blocks() || !run.Finished() && run.Message != "")
	})
}

// Blocks reports whether a hook or a window of the policy holds the Release back.
func Blocks(release *core.Release, policy string) bool {
	holds := []*core.SyncHold{ptr.Deref(release.Status.Render, core.RenderStatus{}).HeldBy, ptr.Deref(release.Status.LastAttempted, core.SyncStatus{}).HeldBy}
	if release.DeletionTimestamp != nil {
		holds = []*core.SyncHold{ptr.Deref(release.Status.Deletion, core.DeletionStatus{}).HeldBy}
	}
	return HasStuckHook(release, policy) ||
		slices.ContainsFunc(holds, func(hold *core.SyncHold) bool { return hold != nil && slices.Contains(hold.Policies, policy) })
}
