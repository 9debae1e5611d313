package web

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	changesPerPage = 50
	// maxOpenLines is the longest diff of an object that is shown without a click.
	maxOpenLines = 200
	// maxListedSize is the largest diff of an object that is a part of a list. A larger one has its own page, because the CRDs
	// of one chart can have megabytes, and a page is rendered again every few seconds.
	maxListedSize = 32 << 10
)

// diffView is a list of changed objects.
type diffView struct {
	Changes []change
	Pages   pagination
	// Summary counts the changes of all pages.
	Summary string
	// AllLink is set if only one object is shown.
	AllLink string
}

// change is the diff of one object.
type change struct {
	core.ObjectChange
	IsHook, IsDrifted, IsOpen bool
	Added, Removed            int
	Blocks                    []diffBlock
	// Link is set instead of Blocks if the diff is too large for a list.
	Link string
}

// changeKey identifies the change of an object within a diff.
func changeKey(object core.ObjectReference) string {
	return path.Join(object.APIVersion, object.Kind, object.Namespace, object.Name)
}

// diffBlock is a run of lines of the same kind. One element for each line would make the diff of a large CRD slow to show.
type diffBlock struct {
	// Kind is "added", "removed", "context" or "range".
	Kind, Text string
}

var lineKinds = map[byte]string{'+': "added", '-': "removed", '@': "range"}

func changeOf(object core.ObjectDiff) change {
	result := change{ObjectChange: object.ObjectChange}
	// The lines before the first range name the files.
	body := object.Diff
	if start := strings.Index(body, "\n@@"); start >= 0 {
		body = body[start+1:]
	}
	lines, blockStart, offset := 0, 0, 0
	for line := range strings.Lines(body) {
		kind := cmp.Or(lineKinds[line[0]], "context")
		if len(result.Blocks) == 0 || result.Blocks[len(result.Blocks)-1].Kind != kind {
			result.Blocks, blockStart = append(result.Blocks, diffBlock{Kind: kind}), offset
		}
		lines, offset = lines+1, offset+len(line)
		result.Blocks[len(result.Blocks)-1].Text = body[blockStart:offset]
		switch kind {
		case "added":
			result.Added++
		case "removed":
			result.Removed++
		}
	}
	result.IsOpen = lines <= maxOpenLines
	return result
}

// newDiffView puts the hooks and the deletions first, so that a long list of objects cannot hide a migration or a prune.
func newDiffView(r *request, hooks, objects []core.ObjectDiff) *diffView {
	var deleted, others []core.ObjectDiff
	for _, object := range objects {
		if object.Change == core.ChangeDelete {
			deleted = append(deleted, object)
		} else {
			others = append(others, object)
		}
	}
	all := slices.Concat(hooks, deleted, others)
	shown, pages := paginate(r, all, changesPerPage)
	result, first := &diffView{Pages: pages, Summary: summarizeChanges(hooks, objects)}, pages.First-1
	if i := slices.IndexFunc(all, func(object core.ObjectDiff) bool { return changeKey(object.ObjectReference) == r.query.Get("object") }); i >= 0 && r.query.Has("object") {
		shown, first, result.Pages, result.AllLink = all[i:i+1], i, pagination{Total: len(all)}, r.linkWith("object", "")
	}
	for i, object := range shown {
		each := changeOf(object)
		each.IsHook = first+i < len(hooks)
		if result.AllLink != "" {
			each.IsOpen = true
		} else if len(object.Diff) > maxListedSize {
			each.Blocks, each.IsOpen, each.Link = nil, true, r.linkWith("object", changeKey(object.ObjectReference))
		}
		result.Changes = append(result.Changes, each)
	}
	return result
}

func summarizeChanges(hooks, objects []core.ObjectDiff) string {
	var parts []string
	if len(hooks) > 0 {
		parts = append(parts, text.Count(len(hooks), "changed hook"))
	}
	counts := map[string]int{}
	for _, object := range objects {
		counts[strings.ToLower(string(object.Change))]++
	}
	for _, verb := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d to %s", counts[verb], verb))
	}
	return strings.Join(parts, ", ")
}

// releaseDiff returns nil while the Release's latest edit has not been rendered.
func (r *request) releaseDiff(release *core.Release) (*core.ReleaseDiff, error) {
	result, err := rememberFor(r.Session, release, "diff", time.Minute, func() (*core.ReleaseDiff, error) {
		return r.client.Convoy.Releases(release.Namespace).GetDiff(r.ctx, release.Name, metav1.GetOptions{})
	})
	if apierrors.HasStatusCause(err, view.CausePending) {
		return nil, nil
	}
	return result, err
}

type pendingDiffView struct {
	// Diff is nil while it is loading.
	Diff       *diffView
	RenderRef  string
	ComparedAt *metav1.Time
}

func diffTab(r *request, release *core.Release) (any, error) {
	if r.isFirstVersion() {
		return pendingDiffView{}, nil
	}
	pending, err := r.releaseDiff(release)
	if pending == nil || err != nil {
		return pendingDiffView{}, err
	}
	result := pendingDiffView{newDiffView(r, pending.Hooks, pending.Objects), pending.RenderRef, pending.ComparedAt}
	for i, each := range result.Diff.Changes {
		result.Diff.Changes[i].IsDrifted = slices.ContainsFunc(release.Status.Objects.Drift.Objects, func(drifted core.DriftedObject) bool {
			return drifted.ObjectReference == each.ObjectReference
		})
	}
	return result, nil
}
