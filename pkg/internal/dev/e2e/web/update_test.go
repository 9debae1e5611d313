package web

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestAnUpdateKeepsWhatTheUserHasClosedWithItsObject(t *testing.T) {
	a := newApp(t)
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.SyncPolicy.Automatic = false
	a.Create(release)
	p := a.open(admin, a.path("/diff"))
	p.press(".change summary", "version")
	p.see(".change:not([open])", "version")

	a.Commit(harness.Files{"app/added.yaml": harness.ConfigMap("added", "unseen")})
	p.see(".change[open]", "added", "value: unseen")
	p.see(".change:not([open]) summary:focus", "version")
}

func TestAnUpdateKeepsTheSelectedSync(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	a.push("two")
	a.AwaitReady(2)
	p := a.open(admin, a.path("/history"))
	p.choose("#from", "2")
	p.choose("#to", "1")

	a.push("three")
	p.see(".history tr", "Sync 3")
	assert.Equal(t, "2 1", evaluate[string](p, `from.value + " " + to.value`))
}

func TestARowKeepsTheFocusWhenItMoves(t *testing.T) {
	a := newApp(t)
	other := a.Named("other")
	other.Create(other.NewRelease(core.ReleaseLifecycle{}))
	other.AwaitReady(1)
	p := a.open(viewer, "")
	release := a.NewRelease(core.ReleaseLifecycle{})
	release.Spec.Content.Manifests.Paths = []string{"later"}
	a.Create(release)
	p.see("tbody tr", "app", "Source not ready")
	p.seeReleases("app", "other")
	p.await(`((e) => (e.focus(), true))(%s)`, find("tbody a", "other"))

	other.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	a.Commit(harness.Files{"later/a.yaml": harness.ConfigMap("later", "x")})
	p.seeReleases("other", "app")
	p.see("tbody a:focus", "other")
}

func TestBackReturnsToThePlaceInALongList(t *testing.T) {
	a := newApp(t)
	files := harness.Files{}
	for i := range 60 {
		files[fmt.Sprintf("app/%d.yaml", i)] = harness.ConfigMap(fmt.Sprint("config-", i), "x")
	}
	a.Commit(files)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)
	p := a.open(admin, a.path("/objects"))
	p.follow(".tree a", "version")
	p.see("#yaml", "value: one")

	evaluate[bool](p, "history.back(), true")
	p.await(`((box) => box.top > 0 && box.top < innerHeight)(%s.getBoundingClientRect())`, find(".tree a", "version"))
	a.Commit(harness.Files{"app/zero.yaml": harness.ConfigMap("zero", "x")})
	p.see(".tree tr", "zero")
}
