package web

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func (p *page) seeReleases(names ...string) {
	p.t.Helper()
	p.await(`"[" + [...document.querySelectorAll(".releases tbody strong")].map((e) => e.innerText).join(" ") + "]" === %q`, fmt.Sprint(names))
}

func TestTheOverviewIsLiveAndBeginsWithWhatNeedsAPerson(t *testing.T) {
	a := newApp(t)
	p := a.open(viewer, "")
	p.see("main", "No Releases in namespace "+a.Namespace)

	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	p.see("tbody tr", "app", "Ready", "local")
	a.AddCluster("other")
	broken := a.Named("broken").NewRelease(core.ReleaseLifecycle{})
	broken.Spec.ClusterRef.Name, broken.Spec.Content.Manifests.Paths = "other", []string{"missing"}
	a.Create(broken)
	p.see("tbody tr", "broken", "Source not ready", "missing")
	p.seeReleases("broken", "app")

	p.do(chromedp.KeyEvent("/"))
	p.typeInto("#search:focus", "MISSING")
	p.seeReleases("broken")
	assert.Equal(t, "search", evaluate[string](p, "document.activeElement.id"), "an update keeps the focus")
	p.do(chromedp.Reload())
	p.seeReleases("broken")
	p.typeInto("#search", "no such text")
	p.see("main", "No Release matches")
	p.typeInto("#search", kb.Backspace)
	p.choose("#cluster", "local")
	p.seeReleases("app")
	p.choose("#cluster", "")
	p.seeReleases("broken", "app")
	p.follow(".states a", "Needs action 1")
	p.seeReleases("broken")

	a.Named("broken").Delete()
	p.see("main", "No Release matches")

	p.typeInto("#namespace", "kube-system"+kb.Enter)
	p.see("main", "You do not have permission to see this", `cannot list resource "releases"`)
	p.typeInto("#namespace", a.Namespace+kb.Enter)
	p.seeReleases("app")
}

func TestAUserWhoMayListAllNamespacesFiltersByNamespace(t *testing.T) {
	a := newApp(t)
	other := sandbox.NewApp(t).Named("elsewhere")
	for _, each := range []*harness.App{a.App, other} {
		each.Create(each.NewRelease(core.ReleaseLifecycle{}))
	}
	p := openPage(t, a.Kubeconfig)
	p.choose("#namespace", other.Namespace)
	p.seeReleases("elsewhere")
	p.choose("#namespace", a.Namespace)
	p.seeReleases("app")
}

func TestAUserWhoMayOnlyListSeesChanges(t *testing.T) {
	a := newApp(t)
	a.Grant("lister", harness.Rule(core.GroupName, "releases", "list"))
	p := a.open("lister", "")
	p.see("main", "No Releases")
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	p.see("tbody tr", "app", "Ready")
	p.follow("tbody a")
	p.see("main", "You do not have permission to see this", `cannot get resource "releases"`)
}

func TestTheThemeIsKept(t *testing.T) {
	p := newApp(t).open(viewer, "")
	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](p, background)
	p.press("[data-switch-theme]")
	dark := evaluate[string](p, background)
	assert.NotEqual(t, light, dark)
	p.follow("nav a", "Fleets")
	assert.Equal(t, dark, evaluate[string](p, background))
}

func TestLongNamesFitTheWindow(t *testing.T) {
	a := newApp(t)
	long := a.Named(strings.Repeat("w", 53))
	a.AddCluster(long.Name)
	a.Commit(harness.Files{"app/long.yaml": harness.ConfigMap(strings.Repeat("w", 253), "x")})
	release := long.NewRelease(core.ReleaseLifecycle{})
	release.Spec.ClusterRef.Name = long.Name
	a.Create(release)
	p := a.open(admin, "")
	p.see("tbody tr", "Ready")
	p.checkScreen("long-overview")
	p.visit(app{long}.path("/objects"))
	p.checkScreen("long-objects")
}
