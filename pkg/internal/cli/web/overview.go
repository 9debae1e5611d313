package web

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/overview"
)

const releasesPerPage = 100

// overviewFilter selects Releases. An empty field matches all of them.
type overviewFilter struct {
	Search, Namespace, Cluster, State string
}

// matches ignores the state, so that the page can count the other states too.
func (f overviewFilter) matches(entry overview.Entry) bool {
	return cmp.Or(f.Namespace, entry.Namespace) == entry.Namespace && cmp.Or(f.Cluster, entry.Cluster) == entry.Cluster &&
		matchesSearch(f.Search, entry.Namespace+"/"+entry.Name, entry.Cluster, entry.Reason, entry.Cause, entry.Revision)
}

type overviewView struct {
	Filter overviewFilter
	// Scope is the only namespace that has been listed, or empty.
	Scope                string
	Namespaces, Clusters []string
	States               []stateFilter
	HasReleases          bool
	Rows                 []overviewRow
	Pages                pagination
}

type stateFilter struct {
	tab
	Tone tone
}

type overviewRow struct {
	overview.Entry
	Badge badge
}

func overviewPage(r *request) (page, error) {
	releases, err := r.watchReleases().all(r.ctx)
	if err != nil {
		return page{}, err
	}
	filter := overviewFilter{r.query.Get("search"), r.query.Get("namespace"), r.query.Get("cluster"), r.query.Get("state")}
	// A filter stays selectable after its last Release has been deleted.
	namespaces, clusters := sets.New(filter.Namespace), sets.New(filter.Cluster)
	var entries []overview.Entry
	for _, release := range releases {
		entry := overview.EntryOf(release)
		namespaces.Insert(entry.Namespace)
		clusters.Insert(entry.Cluster)
		if filter.matches(entry) {
			entries = append(entries, entry)
		}
	}
	all := overview.Of(entries)
	view := overviewView{
		Filter: filter, Scope: r.scope("releases"), Namespaces: sets.List(namespaces.Delete("")), Clusters: sets.List(clusters.Delete("")),
		HasReleases: len(releases) > 0,
		States:      []stateFilter{{tab: tab{"All", r.linkWith("state", ""), len(entries), filter.State == ""}}},
	}
	for _, state := range overview.States {
		shown := badgeOf(string(state))
		view.States = append(view.States, stateFilter{tab{shown.Label, r.linkWith("state", string(state)), all.Counts[state], filter.State == string(state)}, shown.Tone})
	}
	entries = slices.DeleteFunc(all.Releases, func(entry overview.Entry) bool { return filter.State != "" && filter.State != string(entry.State) })
	entries, view.Pages = paginate(r, entries, releasesPerPage)
	for _, entry := range entries {
		view.Rows = append(view.Rows, overviewRow{entry, releaseBadge(entry)})
	}
	return page{title: "Releases", template: "overview", data: view}, nil
}

// plannedWaits are the reasons for which a Release needs a person although nothing has failed.
var plannedWaits = sets.New(core.ReasonWaitingForApproval, core.ReasonWaitingForSync, core.ReasonWaitingForDependents, core.ReasonSuspended, core.ReasonDrifted)

// releaseBadge names the reason of a Release that needs a person, and the state of any other Release.
func releaseBadge(entry overview.Entry) badge {
	switch {
	case entry.State != overview.NeedsAction:
		return badgeOf(string(entry.State))
	case plannedWaits.Has(entry.Reason):
		return badge{toneWaiting, badgeOf(entry.Reason).Label}
	default:
		return badge{toneBad, badgeOf(entry.Reason).Label}
	}
}
