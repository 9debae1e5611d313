package registry

import (
	"errors"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

// Core returns the storage of the core group.
func (b Builder) Core() (Group, error) {
	group := Group{}
	releases, releaseErr := install(group, b, &releaseKind)
	revisions, revisionErr := install(group, b, &revisionKind)
	_, clusterErr := install(group, b, &clusterKind)
	_, hookRunErr := install(group, b, &hookRunKind)
	diffTasks, diffTaskErr := installTasks(group, b, &diffTaskKind)
	treeTasks, treeTaskErr := installTasks(group, b, &treeTaskKind)
	if err := errors.Join(releaseErr, revisionErr, clusterErr, hookRunErr, diffTaskErr, treeTaskErr); err != nil {
		return nil, err
	}
	b.reserveSpaceForRevisions(revisions)
	subresource := func(rules fieldRules[core.Release]) *fieldREST {
		return newFieldREST(releases, newFieldStrategy(releases, releaseKind.resource, rules))
	}
	lifecycle := subresource(lifecycleStrategy)
	lifecycle.TableConvertor = lifecycleTable
	requests := subresource(requestsStrategy).store

	group["releases/status"] = statusREST{subresource(releaseStatusStrategy)}
	group["releases/lifecycle"] = lifecycle
	group["releases/mutations"] = subresource(mutationsStrategy)
	group["releases/pin"] = subresource(pinStrategy)
	group["releases/preview"] = newViewREST(releases, revisions, view.Stored.Preview, view.PreviewTable)
	group["releases/diff"] = newViewREST(releases, revisions, view.Stored.Diff, view.DiffTable)
	group["releases/health"] = newViewREST(releases, revisions, view.Stored.Health, view.HealthTable)
	group["releases/history"] = newViewREST(releases, revisions, view.Stored.History, view.HistoryTable)
	group["releases/sync"] = syncREST{requestREST{requests}, revisions}
	group["releases/hookaction"] = hookActionREST{requestREST{requests}}
	group["releases/approval"] = approvalREST{requestREST{requests}}
	group["releases/diffrequest"] = diffRequestREST{taskREST[*core.DiffTask]{requestREST{requests}, diffTasks, b.Reserve, "diff", protocol.DiffTaskLifetime}}
	group["releases/treerequest"] = treeRequestREST{taskREST[*core.TreeTask]{requestREST{requests}, treeTasks, b.Reserve, "tree", protocol.TreeTaskLifetime}}
	group["releaserevisions"] = revisionREST{mainREST{revisions}, releases}
	return group, installFleets(group, b, group["releases/diffrequest"].(diffRequestREST))
}

// Source returns the storage of the source group.
func (b Builder) Source() (Group, error) {
	group := Group{}
	gitErr := installSource(group, b, &gitRepositoryKind, func(obj *source.GitRepository) *source.SourceStatus { return &obj.Status })
	helmErr := installSource(group, b, &helmRegistryKind, func(obj *source.HelmRegistry) *source.SourceStatus { return &obj.Status })
	ociErr := installSource(group, b, &ociRegistryKind, func(obj *source.OCIRegistry) *source.SourceStatus { return &obj.Status })
	return group, errors.Join(gitErr, helmErr, ociErr)
}

// Extensions returns the storage of the extensions group.
func (b Builder) Extensions() (Group, error) {
	group := Group{}
	_, localErr := install(group, b, &healthRuleSetKind)
	_, globalErr := install(group, b, &globalHealthRuleSetKind)
	policies, policyErr := install(group, b, &releasePolicyKind)
	if b.Policies != nil {
		b.Policies.Lister = policies
	}
	return group, errors.Join(localErr, globalErr, policyErr, installNotifiers(group, b))
}
