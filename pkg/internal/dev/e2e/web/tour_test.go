package web

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "A directory in which TestWithContainers saves a picture of each screen.")

// TestWithContainers has a sandbox of its own, whose node runs containers if the machine allows that.
func TestWithContainers(t *testing.T) {
	var own harness.Sandbox
	own.StartForTest(t, "--node=auto")
	if !strings.Contains(own.Output(), "Node: kubelet") {
		t.Skip("This machine cannot run containers:\n" + own.Output())
	}
	t.Run("every screen fits a wide and a narrow window", func(t *testing.T) { tour(t, &own) })
	t.Run("logs", func(t *testing.T) { streamHookLog(t, app{own.NewApp(t)}) })
}

func tour(t *testing.T, own *harness.Sandbox) {
	scene := exec.CommandContext(t.Context(), harness.Root("pkg/internal/dev/e2e/web/testdata/scene.sh"), own.Dir)
	scene.Dir = harness.Root()
	output, err := scene.CombinedOutput()
	require.NoError(t, err, "%s", output)

	p := openPage(t, own.Kubeconfig, "--as=dba", "--as-group=sre")
	p.visit("fleets/storefront/hello")
	p.see(stagingColumn, "Soak ends in")
	p.checkScreen("fleet")
	p.follow(".approval a", "Show each Cluster")
	p.checkScreen("fleet-diff")
	p.follow(".bar a", "Fleets")
	p.checkScreen("fleets")

	p.follow(".bar a", "Releases")
	p.see("tbody tr", "shop/guestbook", "Waiting for approval")
	p.see("tbody tr", "support/guestbook", "CrashLoopBackOff")
	p.checkScreen("overview")
	p.follow("tbody a", "support/guestbook")
	p.see("#status [data-verb]", "Roll back")
	p.checkScreen("unhealthy")
	p.follow("#status a", "See the log")
	p.see(".log pre", "cannot open /etc/guestbook/config.yaml")
	p.see("#events", "BackOff")
	p.checkScreen("pod")
	p.follow(".tabs a", "Objects")
	p.checkScreen("objects")
	p.begin("#status", "Roll back")
	p.checkScreen("confirmation")

	p.visit("approvals")
	p.see(".approval", "Change the greeting", "Welcome to the shop")
	p.checkScreen("approvals")
	p.visit("releases/shop/guestbook/diff")
	p.checkScreen("diff")
	p.follow("#status a", "Review and decide")
	p.begin(".approval", "Approve")
	p.confirm("the migration only adds a column", "succeeded")
	p.follow(".bar a", "Releases")
	p.follow("tbody a", "shop/guestbook")
	p.see("#status", "Ready")
	p.see(".timeline tr", "smoke-test", "Succeeded")
	p.checkScreen("timeline")
	p.follow(".timeline a", "migrate")
	p.see(".log", "migrated the database from schema 1 to schema 2", "End of the log")
	p.checkScreen("hook")
	p.follow(".tabs a", "History")
	p.checkScreen("history")
	p.follow("#compare")
	p.checkScreen("compare")
	p.follow(".tabs a", "Hooks and policies")
	p.checkScreen("hooks")
}

// checkScreen checks that the screen has no error, and needs no horizontal scrolling.
func (p *page) checkScreen(name string) {
	p.t.Helper()
	p.seeNo(".problem")
	for _, look := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		p.do(chromedp.EmulateViewport(look.width, 770))
		evaluate[string](p, "document.documentElement.dataset.theme = %q", look.theme)
		overflowing := evaluate[[]string](p, `[document.documentElement, ...document.querySelectorAll(".card, dialog")].
			filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.cloneNode().outerHTML)`)
		assert.Empty(p.t, overflowing, "%s, %s", name, look.name)
		p.savePicture(name+"-"+look.name+".png", chromedp.FullScreenshot(100))
		p.savePicture(name+"-"+look.name+"-top.png", chromedp.CaptureScreenshot())
	}
}

func (p *page) savePicture(name string, take chromedp.Action[[]byte]) {
	if *screenshots != "" {
		picture, err := chromedp.Run(p.Context, take)
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name), picture, 0o644))
	}
}

func streamHookLog(t *testing.T, a app) {
	a.push("one")
	// The script waits after its long output, because containerd drops what it has not read when a container exits.
	// Only the first attempt fails, because convoy keeps the log of only the latest failed run.
	hook := harness.Job("migrate", `seq 100000; printf '\033[31m<b>bold</b>\033[0m \a\n'; until [ -e /tmp/go ]; do sleep 0.1; done; cat /tmp/go; grep -q two /tmp/go`)
	hook.OnFailure = core.FailureFail
	a.Create(a.NewRelease(core.ReleaseLifecycle{PreSync: hooks{hook}}))
	finish := func(lastLine string) {
		// The harness adds --namespace at the end, where the shell ignores it.
		a.MustKubectl("exec", "--namespace="+a.Namespace, a.AwaitPod(preSync, "migrate").Name, "--", "sh", "-c", "echo "+lastLine+" >/tmp/next && mv /tmp/next /tmp/go")
	}
	p := openPage(t, a.Kubeconfig)
	p.visit(a.path(""))
	p.follow(".timeline a", "migrate")
	p.see(".log", `<b>bold</b> \a`, "Following the log")
	finish("attempt-one")
	p.see(".log", "attempt-one", "End of the log")
	assert.Equal(t, 100002, evaluate[int](p, `document.querySelector(".log pre").textContent.split("\n").length - 1`))

	p.begin("#run", "Retry")
	p.confirm("", "attempt 2")
	p.see("#run", "Attempt 2", "<b>bold</b>", "Following the log")
	finish("attempt-two")
	p.see(".log", "attempt-two", "End of the log")
	p.follow(".attempts a", "attempt 1")
	p.see(".log", "attempt-one")
}
