package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// approvalsPerPage is small, because each approval has a diff.
const approvalsPerPage = 10

// approval is a decision that a Release or a Fleet is waiting for.
type approval struct {
	// Key stays the same if another render or candidate replaces the one that is waiting. The browser then asks for a new review.
	Key                   string
	Kind, Namespace, Name string
	Link, Title           string
	Since                 *metav1.Time
	Sources               []core.SourceRevision
	// Details say what is to be decided on, and Facts who has to decide.
	Details, Facts []string
	// Hooks are the hooks that have not started yet. They are known only if HasHooks is true.
	Hooks                       []string
	HasHooks, HooksMayBeMissing bool
	Actions                     []action

	// HasDiff is true if the decision is about changes. Diff is nil while they are loading, or if there is a Problem.
	HasDiff   bool
	DiffTitle string
	Diff      *diffView
	Problem   *problem
	// MoreLink leads to the changes that the page has no room for.
	MoreLink string
	// readDetails, if it is set, adds what takes requests to read.
	readDetails func(*request, *approval)
}

// approvalsOf returns the decisions that a Release is waiting for.
func approvalsOf(release *core.Release) (approvals []approval) {
	open, ofObjects := protocol.OpenApprovals(release), deletionApproval(release)
	// Every page counts the approvals of all Releases, and most Releases have none.
	if len(open)+len(ofObjects) == 0 {
		return nil
	}
	path := releasePath(release.Namespace, release.Name)
	base := approval{Kind: "Release", Namespace: release.Namespace, Name: release.Name, Link: path}
	if release.DeletionTimestamp != nil {
		base.readDetails = func(r *request, a *approval) { r.readDeletionHooks(release, a) }
	} else {
		base.HasHooks = timeline.ExecutorIsCurrent(release)
		for _, hook := range timeline.PendingHooks(release) {
			base.Hooks = append(base.Hooks, describeHook(hook.Name, protocol.FieldName(hook.Phase), "yes"))
		}
	}
	for _, run := range open {
		a := base
		a.Key, a.Title, a.Since = actionID("approval", path, run.Hook()), "The deletion", run.StartedAt
		a.Actions = decisions(release, run)
		if spec := protocol.SpecOf(release, run.Hook()); spec != nil {
			a.Facts = append(a.Facts, fmt.Sprintf("The hook %q needs a decision from %s.", run.Name, protocol.DescribeApprovers(ptr.Deref(spec.Approval, core.ApprovalSpec{}))))
		}
		for _, decision := range run.Decisions {
			a.Facts = append(a.Facts, asSentence(describeHookRequest(run.Hook(), decision)))
		}
		if sync := protocol.CurrentSync(release); !protocol.IsDeletionPhase(run.Phase) {
			a.Title = fmt.Sprintf("Sync %d delivers %s to Cluster %s", sync.Number, text.DescribeRevision(sync.Revision), release.Spec.ClusterRef.Name)
			a.Sources, a.HasDiff, a.DiffTitle, a.MoreLink = sync.Sources, true, "Changes", path+"/diff"
			if request := cli.DescribeRequest(sync); request != "" {
				a.Details = []string{asSentence(request)}
			}
			a.readDetails = func(r *request, a *approval) { r.readApprovalDiff(release, run.RenderRef, a) }
		}
		approvals = append(approvals, a)
	}
	if len(ofObjects) > 0 {
		a := base
		a.Key, a.Title, a.Details, a.Actions = actionID("approval", path), "The deletion", ofObjects[0].Details, ofObjects
		if release.DeletionTimestamp == nil {
			a.Title = fmt.Sprintf("The prune of sync %d", protocol.CurrentSync(release).Number)
		}
		approvals = append(approvals, a)
	}
	return approvals
}

// readDeletionHooks plans the hooks itself, because the status lists only those of the deletion's current phase.
func (r *request) readDeletionHooks(release *core.Release, a *approval) {
	var warnings strings.Builder
	_, planned := r.clientFor(release.Namespace, io.Discard, &warnings).PlanHooks(r.ctx, release)
	a.HasHooks, a.HooksMayBeMissing = true, warnings.Len() > 0
	r.warnings.WriteString(warnings.String())
	for _, hook := range planned {
		if _, hasStarted := protocol.FindRun(release, hook.HookReference); protocol.IsDeletionPhase(hook.Phase) && !hasStarted && mayRun(hook.Prediction()) {
			a.Hooks = append(a.Hooks, describeHook(hook.Name, protocol.FieldName(hook.Phase), hook.Prediction()))
		}
	}
}

func mayRun(prediction string) bool {
	return !strings.HasPrefix(prediction, "no:")
}

func describeHook(name, phase, prediction string) string {
	if prediction == "yes" {
		return fmt.Sprintf("%s (%s)", name, phase)
	}
	return fmt.Sprintf("%s (%s; %s)", name, phase, prediction)
}

func (r *request) readApprovalDiff(release *core.Release, renderRef string, a *approval) {
	switch changes, err := r.releaseDiff(release); {
	case err != nil:
		a.Problem = problemOf(err)
	case changes == nil:
	case changes.RenderRef != renderRef:
		a.Problem = problemOf(errors.New("the Release has a newer render than the one that is waiting"))
	default:
		a.Diff = firstChanges(a.MoreLink, changes.Hooks, changes.Objects)
	}
}

// firstChanges returns the first page of a diff, whichever page of approvals is shown. wholeDiff is the link to the
// diff's own page.
func firstChanges(wholeDiff string, hooks, objects []core.ObjectDiff) *diffView {
	path, encoded, _ := strings.Cut(wholeDiff, "?")
	// The link is one of our own.
	query, _ := url.ParseQuery(encoded)
	result := newDiffView(&request{path: path, query: query}, hooks, objects)
	result.Pages.Next = ""
	return result
}

// waitingApprovals returns all approvals in the user's scope. A user who may list only one of the two kinds sees that kind.
func (r *request) waitingApprovals() (approvals []approval, err error) {
	releases, releasesErr := r.watchReleases().all(r.ctx)
	fleets, fleetsErr := r.watchFleets().all(r.ctx)
	for _, release := range releases {
		approvals = append(approvals, approvalsOf(release)...)
	}
	for _, obj := range fleets {
		approvals = append(approvals, fleetApprovals(obj)...)
	}
	// An older version of convoy has no Fleets.
	isHidden := func(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }
	if releasesErr == nil && isHidden(fleetsErr) || fleetsErr == nil && isHidden(releasesErr) {
		return approvals, nil
	}
	return approvals, cmp.Or(releasesErr, fleetsErr)
}

// warnOfHiddenApprovals keeps an incomplete list from looking as if nothing else were waiting.
func (r *request) warnOfHiddenApprovals() {
	if _, err := r.watchReleases().all(r.ctx); apierrors.IsForbidden(err) {
		fmt.Fprintln(&r.warnings, "The approvals of Releases are not shown, because you do not have permission to list releases")
	}
	if _, err := r.watchFleets().all(r.ctx); apierrors.IsForbidden(err) {
		fmt.Fprintln(&r.warnings, "The approvals of Fleets are not shown, because you do not have permission to list fleets")
	}
}

// countApprovals leaves it to the page of the approvals to show an error.
func (r *request) countApprovals() int {
	approvals, _ := r.waitingApprovals()
	return len(approvals)
}

type approvalsView struct {
	Approvals []approval
	Pages     pagination
	// Scope is the only namespace that has been listed, or empty.
	Scope string
	// Release is set if only the approvals of one Release are shown.
	Release, AllLink string
}

func approvalsPage(r *request) (page, error) {
	approvals, err := r.waitingApprovals()
	if err != nil {
		return page{}, err
	}
	r.warnOfHiddenApprovals()
	view := approvalsView{Scope: r.scope("releases"), Release: r.query.Get("release")}
	view.AllLink = link("approvals", "namespace", view.Scope)
	if view.Release != "" {
		approvals = slices.DeleteFunc(approvals, func(a approval) bool { return a.Link != releasePath(r.query.Get("namespace"), view.Release) })
	}
	approvals, view.Pages = paginate(r, approvals, approvalsPerPage)
	view.Approvals = r.prepare(approvals)
	return page{title: "Approvals", template: "approvals", data: view}, nil
}

// prepare reads the diffs of the approvals that a page shows, and checks the user's permissions.
func (r *request) prepare(approvals []approval) []approval {
	for i := range approvals {
		a := &approvals[i]
		r.authorize(a.Actions)
		if a.readDetails != nil && !r.isFirstVersion() {
			a.readDetails(r, a)
		}
	}
	return approvals
}
