package argocd

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

var (
	operationPath = field.NewPath("operation")
	syncPath      = operationPath.Child("sync")
)

// syncRequest translates the Application's operation, which takes no pruning, options or retries from the spec.
func (t *translation) syncRequest(ofSpec sourceList) *core.SyncRequestSpec {
	operation, sync := t.app.Operation, t.app.Operation.Sync
	options, how := t.syncOptions(sync.SyncOptions, syncPath.Child("syncOptions")), sync.SyncStrategy
	request := &core.SyncRequestSpec{DryRun: sync.DryRun, SyncOverrides: core.SyncOverrides{
		Prune:           ptr.To(sync.Prune && !options.neverPrune),
		Resources:       sync.Resources,
		NoHooks:         how.Apply != nil,
		Force:           how.Apply != nil && how.Apply.Force || how.Hook != nil && how.Hook.Force,
		SyncOptions:     &options.SyncOptions,
		CreateNamespace: t.namespaceMetadata(options),
		Retry:           ptr.To(t.retryBackoff(operation.Retry, operationPath.Child("retry"))),
		Info:            operation.Info,
	}}

	own := t.sourcesOf(sync.Source, sync.Sources, syncPath)
	switch {
	case len(sync.Manifests) > 0:
		request.Manifests = sync.Manifests
		if len(own.sources)+len(sync.Revisions) > 0 || sync.Revision != "" {
			t.notice(syncPath, "its sources and revisions play no part beside manifests; take out one or the other")
		}
	case len(own.sources) > 0:
		for i, revision := range t.revisionsFor(own) {
			if revision != "" {
				own.sources[i].TargetRevision = revision
			}
		}
		request.Sources = t.contents(own)
	case ofSpec.several:
		request.Revisions = t.revisionsOfContents(ofSpec)
	case len(ofSpec.sources) > 0:
		request.Revision = t.revisionsFor(ofSpec)[0]
	}

	overrides := request.Revision != "" || len(request.Revisions)+len(request.Sources)+len(request.Manifests) > 0
	if overrides && !request.DryRun && t.release.Spec.SyncPolicy.Automatic {
		t.warn(syncPath, "a sync of other content is refused while the Release syncs automatically")
	}
	return request
}

// revisionsFor returns the operation's revision for each source, or "" where it has none.
func (t *translation) revisionsFor(list sourceList) []string {
	sync := t.app.Operation.Sync
	if !list.several {
		if len(sync.Revisions) > 0 {
			t.notice(syncPath.Child("revisions"), "Argo CD ignores it for a single source; use revision")
		}
		return []string{sync.Revision}
	}
	if sync.Revision != "" {
		t.notice(syncPath.Child("revision"), "Argo CD ignores it for several sources; use revisions")
	}
	if len(sync.Revisions) == len(list.sources) {
		return sync.Revisions
	}
	if len(sync.Revisions) > 0 {
		t.notice(syncPath.Child("revisions"), "Argo CD ignores it unless it has one for each of the %d sources; complete it", len(list.sources))
	}
	return make([]string, len(list.sources))
}

// revisionsOfContents leaves out the revisions of the sources that have become Helm values.
func (t *translation) revisionsOfContents(list sourceList) []string {
	var revisions []string
	for i, revision := range t.revisionsFor(list) {
		if list.sources[i].renders() {
			revisions = append(revisions, revision)
		}
		if revision != "" && list.sources[i].Ref != "" {
			t.notice(syncPath.Child("revisions").Index(i), "it does not reach the values that $%s/ reads; give the operation sources of its own", list.sources[i].Ref)
		}
	}
	if len(revisions) == 0 || slices.Max(revisions) == "" {
		return nil
	}
	return revisions
}
