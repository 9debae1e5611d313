package web

import (
	"cmp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/view"
)

const (
	changesPerPage = 50
	// maxOpenLines is the longest diff of an object that is shown without a click.
	maxOpenLines = 200
)

// diffView is a list of changed objects.
type diffView struct {
	Changes []change
	Pages   pagination
}

// change is the diff of one object.
type change struct {
	core.ObjectChange
	IsHook, IsDrifted, IsOpen bool
	Added, Removed            int
	Blocks                    []diffBlock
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

// newDiffView puts the hooks first, so that a long list of objects cannot hide a migration.
func newDiffView(r *request, hooks, objects []core.ObjectDiff) *diffView {
	shown, pages := paginate(r, slices.Concat(hooks, objects), changesPerPage)
	result := &diffView{Pages: pages}
	for i, object := range shown {
		each := changeOf(object)
		each.IsHook = pages.First-1+i < len(hooks)
		result.Changes = append(result.Changes, each)
	}
	return result
}

// releaseDiff returns nil while the Release's latest edit has not been rendered.
func (r *request) releaseDiff(release *core.Release) (*core.ReleaseDiff, error) {
	result, err := remember(r.Session, versionOf(release, "diff"), time.Minute, func() (*core.ReleaseDiff, error) {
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
