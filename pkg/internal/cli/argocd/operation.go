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

// syncRequest converts the Application's operation to a sync request. An operation does not inherit the prune setting, the sync
// options or the retry policy from the spec, so the request always sets all three.
func (t *translation) syncRequest(specSources sourceList) *core.SyncRequestSpec {
	operation, sync := t.app.Operation, t.app.Operation.Sync
	options, syncStrategy := t.syncOptions(sync.SyncOptions, syncPath.Child("syncOptions")), sync.SyncStrategy
	request := &core.SyncRequestSpec{DryRun: sync.DryRun, SyncOverrides: core.SyncOverrides{
		Prune:           ptr.To(sync.Prune && !options.neverPrune),
		Resources:       sync.Resources,
		NoHooks:         syncStrategy.Apply != nil,
		Force:           syncStrategy.Apply != nil && syncStrategy.Apply.Force || syncStrategy.Hook != nil && syncStrategy.Hook.Force,
		SyncOptions:     &options.SyncOptions,
		CreateNamespace: t.namespaceMetadata(options),
		Retry:           ptr.To(t.retryBackoff(operation.Retry, operationPath.Child("retry"))),
		Info:            operation.Info,
	}}

	operationSources := t.sourcesOf(sync.Source, sync.Sources, syncPath)
	switch {
	case len(sync.Manifests) > 0:
		request.Manifests = sync.Manifests
		if len(operationSources.sources)+len(sync.Revisions) > 0 || sync.Revision != "" {
			t.notice(syncPath, "source, sources, revision and revisions are ignored when manifests is set; remove either these fields or manifests")
		}
	case len(operationSources.sources) > 0:
		for i, revision := range t.revisionsFor(operationSources) {
			if revision != "" {
				operationSources.sources[i].TargetRevision = revision
			}
		}
		request.Sources = t.contents(operationSources)
	case specSources.multiSource:
		request.Revisions = t.revisionsOfRenderedSources(specSources)
	case len(specSources.sources) > 0:
		request.Revision = t.revisionsFor(specSources)[0]
	}

	overrides := request.Revision != "" || len(request.Revisions)+len(request.Sources)+len(request.Manifests) > 0
	if overrides && !request.DryRun && t.release.Spec.SyncPolicy.Automatic {
		t.warn(syncPath, "the operation overrides the revision, sources or manifests, which convoy rejects while the Release syncs automatically; "+
			"to run the operation, first set spec.syncPolicy.automatic to false")
	}
	return request
}

// revisionsFor returns the operation's revision for each source in the list. An element is empty if the operation does not set a
// revision for that source.
func (t *translation) revisionsFor(list sourceList) []string {
	sync := t.app.Operation.Sync
	if !list.multiSource {
		if len(sync.Revisions) > 0 {
			t.notice(syncPath.Child("revisions"), "Argo CD ignores this field when there is a single source; use revision instead")
		}
		return []string{sync.Revision}
	}
	if sync.Revision != "" {
		t.notice(syncPath.Child("revision"), "Argo CD ignores this field when sources is used; use revisions instead")
	}
	if len(sync.Revisions) == len(list.sources) {
		return sync.Revisions
	}
	if len(sync.Revisions) > 0 {
		t.notice(syncPath.Child("revisions"),
			"Argo CD ignores this field unless it has one entry for each source; list exactly %d revisions", len(list.sources))
	}
	return make([]string, len(list.sources))
}

// revisionsOfRenderedSources returns the operation's revisions for the sources that render objects. It omits the sources that
// only provide Helm values files, because they are not separate sources in the Release.
func (t *translation) revisionsOfRenderedSources(list sourceList) []string {
	var revisions []string
	for i, revision := range t.revisionsFor(list) {
		if list.sources[i].rendersObjects() {
			revisions = append(revisions, revision)
		}
		if revision != "" && list.sources[i].Ref != "" {
			t.notice(syncPath.Child("revisions").Index(i),
				"this revision does not apply to Helm values files that are read from $%s/; set operation.sync.sources instead", list.sources[i].Ref)
		}
	}
	if len(revisions) == 0 || slices.Max(revisions) == "" {
		return nil
	}
	return revisions
}
