package web

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/dev/browser"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// page is a window on a running "kubectl convoy ui". Its test fails if a script throws, or if the page violates its own policy.
type page struct {
	*browser.Window
	t      *testing.T
	server *browser.Server
	// base is the URL of the overview.
	base string
}

func openPage(t *testing.T, kubeconfig string, args ...string) *page {
	t.Helper()
	server, err := browser.StartServer(kubeconfig, args...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	window, err := chromium.NewWindow()
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, window.Errors())
		window.Close()
	})
	p := &page{Window: window, t: t, server: server}
	p.do(chromedp.Navigate(server.URL))
	p.base = evaluate[string](p, "document.baseURI")
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, p.Do(steps...))
}

func evaluate[T any](p *page, format string, args ...any) T {
	p.t.Helper()
	value, err := browser.Evaluate[T](p.Window, fmt.Sprintf(format, args...))
	require.NoError(p.t, err)
	return value
}

func (p *page) await(format string, args ...any) {
	p.t.Helper()
	require.NoError(p.t, p.Await(fmt.Sprintf(format, args...), 2*harness.PollInterval))
}

func (p *page) visit(path string) {
	p.t.Helper()
	p.do(chromedp.Navigate(p.base + path))
}

// find is an expression for the first visible element that matches a selector and contains all the texts.
func find(selector string, texts ...string) string {
	expression := fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.checkVisibility()`, selector)
	for _, text := range texts {
		expression += fmt.Sprintf(` && e.innerText.replace(/\s+/g, " ").includes(%q)`, text)
	}
	return expression + ")"
}

// see waits until one visible element contains all the texts.
func (p *page) see(selector string, texts ...string) {
	p.t.Helper()
	p.await("%s", find(selector, texts...))
}

// seeNo waits until the page has loaded, and no visible element contains all the texts.
func (p *page) seeNo(selector string, texts ...string) {
	p.t.Helper()
	p.await(`document.readyState === "complete" && !%s && !%s`, find("[data-loading]"), find(selector, texts...))
}

// press focuses a link or a button, and presses Enter. So each test also shows that the keyboard is enough.
func (p *page) press(selector string, texts ...string) {
	p.t.Helper()
	p.await(`document.readyState === "complete" && ((e) => (e.focus(), e === document.activeElement))(%s)`, find(selector, texts...))
	p.do(chromedp.KeyEvent(kb.Enter))
}

// follow presses a link or a button, and waits for the page that it leads to.
func (p *page) follow(selector string, texts ...string) {
	p.t.Helper()
	evaluate[bool](p, "window.isOld = true")
	p.press(selector, texts...)
	p.await(`!window.isOld && document.readyState === "complete"`)
}

// choose selects an option, as a user would.
func (p *page) choose(selector, value string) {
	p.t.Helper()
	p.await(`((e) => (e.value = %q, e.dispatchEvent(new Event("input", {bubbles: true})), e.value === %[1]q))(document.querySelector(%q))`, value, selector)
}

func (p *page) typeInto(selector, text string) {
	p.t.Helper()
	p.await(`((e) => (e.select(), e.focus(), e === document.activeElement))(%s)`, find(selector))
	p.do(chromedp.KeyEvent(text))
}

// begin opens the confirmation of an action within a part of the page.
func (p *page) begin(within, label string) {
	p.t.Helper()
	p.press(fmt.Sprintf("%s [data-verb=%q]:not([aria-disabled])", within, label))
	p.see("dialog")
}

// confirm submits the open confirmation, and waits until the action has succeeded with an output.
func (p *page) confirm(reason, output string) {
	p.t.Helper()
	if reason != "" {
		p.typeInto("dialog [name=reason]", reason)
	}
	p.press("dialog [type=submit]")
	p.see("#result.good", output)
	p.press("#result button")
}

// seeDenied checks that an action is disabled, and that the page says why.
func (p *page) seeDenied(within, label, why string) {
	p.t.Helper()
	p.press(fmt.Sprintf("%s [data-verb=%q][aria-disabled=true]", within, label))
	p.see("dialog", why)
	p.see("dialog [type=submit]:disabled")
	p.do(chromedp.KeyEvent(kb.Escape))
	p.seeNo("dialog")
}
