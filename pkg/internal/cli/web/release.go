package web

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli"
	"github.com/convoy-release/convoy/pkg/internal/cli/overview"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/triage"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// releaseView is a tab of a Release, below the part that all tabs share.
type releaseView struct {
	Release *core.Release
	Path    string
	// Fleet is the name of the Fleet that the Release is a member of, if any.
	Fleet   string
	Sync    core.SyncSummary
	Actions []action
	Status  releaseStatus
	Tabs    []tab
	// Problem says why there is no Tab.
	Problem *problem
	Tab     template.HTML
}

// releaseStatus says what a Release is doing or waiting for, and what helps.
type releaseStatus struct {
	Badge badge
	Cause string
	// Purpose and Command are the next step in a terminal.
	Purpose, Command string
	// InTarget is true if Command is for the target cluster. OtherCluster is set if that is not the cluster of the page.
	InTarget     bool
	OtherCluster string
	Links        []tab
	Actions      []action
}

// tabFunc reads the data of a tab's template.
type tabFunc func(*request, *core.Release) (any, error)

func (r *request) getRelease() (*core.Release, error) {
	return r.client.Convoy.Releases(r.key.Namespace).Get(r.ctx, r.key.Name, metav1.GetOptions{})
}

// rememberFor is like remember, for an answer that changes with the Release. It keeps only the latest version, because a Release
// can change many times a second, and a diff can have megabytes.
func rememberFor[T any](s *Session, release *core.Release, name string, maxAge time.Duration, get func() (T, error)) (T, error) {
	type versioned struct {
		resourceVersion string
		answer          T
	}
	key := [2]string{string(release.UID), name}
	if last, found := s.answers.Get(key); found && last.(versioned).resourceVersion == release.ResourceVersion {
		return last.(versioned).answer, nil
	}
	answer, err := get()
	if err == nil {
		s.answers.Set(key, versioned{release.ResourceVersion, answer}, maxAge)
	}
	return answer, err
}

// history returns the syncs whose renders are stored, oldest first.
func (r *request) history(release *core.Release) ([]core.SyncStatus, error) {
	return rememberFor(r.Session, release, "history", time.Minute, func() ([]core.SyncStatus, error) {
		history, err := r.client.Convoy.Releases(release.Namespace).GetHistory(r.ctx, release.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return history.Syncs, nil
	})
}

// releaseTab returns the page of a tab. label selects the tab that is marked as current.
func releaseTab(label, templateName string, load tabFunc) pageFunc {
	return func(r *request) (page, error) {
		r.watchReleases()
		release, err := r.getRelease()
		if err != nil {
			return page{}, err
		}
		view := r.releaseHeader(release, label)
		data, err := load(r, release)
		if view.Problem = problemOf(err); err == nil {
			if view.Tab, err = execute(templateName, data); err != nil {
				return page{}, err
			}
		}
		isRunning := templateName == "timeline" && (view.Status.Badge.Tone == toneRunning || len(protocol.Unfinished(release)) > 0)
		return page{title: release.Name + " · " + label, template: "release", data: view, isRunning: isRunning}, nil
	}
}

func (r *request) releaseHeader(release *core.Release, current string) releaseView {
	path := releasePath(release.Namespace, release.Name)
	view := releaseView{Release: release, Path: path, Fleet: release.Labels[core.LabelFleet], Sync: protocol.CurrentSync(release)}
	for _, each := range []tab{
		{Label: "Timeline", Link: path}, {Label: "Objects", Link: path + "/objects", Count: int(release.Status.Objects.Total)},
		{Label: "Diff", Link: path + "/diff"}, {Label: "History", Link: path + "/history"}, {Label: "Hooks and policies", Link: path + "/hooks"},
	} {
		each.IsCurrent = each.Label == current
		view.Tabs = append(view.Tabs, each)
	}
	var rollback []action
	// The History tab shows why the history cannot be read.
	if syncs, err := r.history(release); err == nil {
		if target, err := cli.RollbackTarget(syncs, 0); err == nil {
			rollback = rollbackTo(release, target)
		}
	}
	view.Actions = r.authorize(slices.Concat(generalActions(release), rollback))
	view.Status = statusOf(release, rollback)
	r.authorize(view.Status.Actions)
	if view.Status.InTarget && r.isAgentless(release) {
		view.Status.OtherCluster = release.Spec.ClusterRef.Name
		if remote, found := r.Targets[view.Status.OtherCluster]; found {
			view.Status.Command = withFlags(view.Status.Command, slices.Concat(kubeconfigFlag(r.Flags), []string{"--context", remote.Context})...)
		}
	} else {
		view.Status.Command = r.command(view.Status.Command)
	}
	return view
}

// statusOf offers the rollback if the deployed objects are what is wrong.
func statusOf(release *core.Release, rollback []action) releaseStatus {
	advice, entry, path := triage.Of(release), overview.EntryOf(release), releasePath(release.Namespace, release.Name)
	status := releaseStatus{Badge: releaseBadge(entry), Cause: asSentence(advice.Cause), Command: advice.Command, InTarget: advice.InTarget}
	if advice.Command != "" {
		status.Purpose = strings.TrimSuffix(asSentence(advice.Purpose), ".")
	}
	addLink := func(label, link string) { status.Links = append(status.Links, tab{Label: label, Link: link}) }
	switch {
	case release.Spec.Suspend:
		status.Cause = cmp.Or(status.Cause, "convoy starts no sync, drift repair or hook until the Release is resumed.")
		status.Actions = []action{suspendOrResume(release)}
	case len(approvalsOf(release)) > 0:
		addLink("Review and decide", link("approvals", "namespace", release.Namespace, "release", release.Name))
	case advice.Run != nil:
		addLink("See the log", hookLink(release, advice.Run.Reference()))
		status.Actions = hookActions(release, advice.Run.Reference())
	case advice.Reason == core.ReasonWaitingForSync || advice.Reason == core.ReasonDrifted:
		addLink("See the diff", path+"/diff")
		status.Actions = []action{syncAction(release)}
	case advice.NeedsPerson && len(release.Status.Objects.Problems) > 0:
		if container := advice.Container; container != nil {
			addLink("See the log", objectLink(release, core.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: container.Namespace, Name: container.Pod}))
		}
		addLink("See the objects", link(path+"/objects", "show", "problems"))
		status.Actions = slices.Clone(rollback)
	case advice.Command == protocol.Command(release, "sync"):
		status.Actions = []action{syncAction(release)}
	case entry.State == overview.Ready && advice.Cause == "":
		status.Cause = "Deployed and healthy: " + text.DescribeRevision(protocol.CurrentSync(release).Revision) + "."
	}
	if protocol.CheckSyncRequest(release) != nil {
		status.Actions = slices.DeleteFunc(status.Actions, func(a action) bool { return a.Label == "Sync" })
	}
	return status
}
