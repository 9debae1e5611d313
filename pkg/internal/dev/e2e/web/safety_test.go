package web

import (
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTextStaysText(t *testing.T) {
	a := newApp(t)
	const markup = `</template><img src=x onerror="throw 1"><b class=injected>`
	a.CommitWithoutPoll(harness.Files{"app/version.yaml": harness.ConfigMap("version", markup)})
	a.Git("commit", "--amend", "--message", markup)
	release := a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{approval("dba")}})
	release.Spec.Info = []core.NameValue{{Name: "note", Value: markup + "\u202e"}}
	a.Create(release)

	p := a.open(approver, "approvals")
	p.see(".source", markup)
	p.see(".change", markup)
	p.begin(".approval", "Reject")
	p.confirm(markup, "injected")
	p.visit(a.path(""))
	p.see("#status", markup+`\u202e`)
	assert.Zero(t, evaluate[int](p, `document.querySelectorAll(".injected").length`))
}

func TestAReadOnlyPageRefusesActions(t *testing.T) {
	a := newApp(t)
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	p := a.open(admin, a.path(""), "--read-only")
	p.see("#status", "Ready")
	p.seeDenied("#release-actions", "Suspend", "--read-only")

	// The server refuses too.
	p.press(`[data-verb="Suspend"]`)
	evaluate[bool](p, `document.querySelector("dialog [type=submit]").disabled = false`)
	p.press("dialog [type=submit]")
	p.see("dialog [data-error]", "--read-only")
	assert.False(t, a.Release().Spec.Suspend)
}

func TestAnotherBrowserIsNotLetIn(t *testing.T) {
	p := newApp(t).open(admin, "")
	window, err := chromium.NewWindow()
	require.NoError(t, err)
	defer window.Close()
	stranger := &page{Window: window, t: t}
	stranger.do(chromedp.Navigate(p.base))
	stranger.see("body", `open the address that "kubectl convoy ui" has printed`)
}

func TestAPageWhoseCommandIsStoppedSaysSo(t *testing.T) {
	p := newApp(t).open(admin, "")
	p.await(`page.ariaBusy === "false"`)
	// Like Ctrl-Z and a hanging SSH tunnel, this leaves the connection open.
	require.NoError(t, p.server.Signal(syscall.SIGSTOP))
	resume := sync.OnceFunc(func() { assert.NoError(t, p.server.Signal(syscall.SIGCONT)) })
	t.Cleanup(resume)
	p.see("#disconnected", `"kubectl convoy ui" does not answer`)
	resume()
	p.seeNo("#disconnected")
}

// This test is not parallel, because it stops the sandbox's API server.
func TestThePageRecoversWhenTheAPIIsBack(t *testing.T) {
	a := app{sandbox.NewApp(t)}
	a.push("one")
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	p := openPage(t, a.Kubeconfig)
	p.see("tbody tr", "Ready")

	// A frozen server closes no connection, so only a timeout can tell.
	require.NoError(t, sandbox.Signal("convoy-apiserver", syscall.SIGSTOP))
	t.Cleanup(func() { assert.NoError(t, sandbox.Signal("convoy-apiserver", syscall.SIGCONT)) })
	late := openPage(t, a.Kubeconfig)
	late.see("main", "The API server does not answer")
	p.see("#disconnected", "What you see may be outdated")
	p.see("tbody tr", "Ready")
	require.NoError(t, sandbox.Signal("convoy-apiserver", syscall.SIGCONT))
	p.seeNo("#disconnected")
	late.see("tbody tr", "Ready")
	a.AwaitAPI()
	a.Edit(func(release *core.Release) { release.Spec.Suspend = true })
	p.see("tbody tr", "Suspended")

	require.NoError(t, p.server.Stop())
	p.see("#disconnected", `"kubectl convoy ui" does not answer`)
}
