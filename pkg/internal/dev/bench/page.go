package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/browser"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	pageRuns         = 11
	pagePollInterval = 10 * time.Millisecond
	largeRelease     = 5000
	largeLog         = 10_000_000
)

// pageMeter measures the page of "kubectl convoy ui" in Chromium.
type pageMeter struct {
	*browser.Window
	rows []string
}

// measurePage measures the web page with five times --fleet Releases, with a large Release, and with a large log.
func measurePage(ctx context.Context, o *options) error {
	chromium, err := browser.Start(ctx)
	if err != nil {
		return err
	}
	defer chromium.Stop()
	window, err := chromium.NewWindow()
	if err != nil {
		return err
	}
	m := &pageMeter{Window: window, rows: []string{"Page\tMedian\tSlowest\tLongest frame"}}
	err = withEnvironment(ctx, o, convoyTool, func(ctx context.Context, e *environment) error {
		driver, err := e.setUpConvoy(ctx)
		if err != nil {
			return err
		}
		all := names("app", 5*o.fleet)
		if _, err := driver.installFleet(ctx, driver.tool(), all); err != nil {
			return err
		}
		if err := sleep(ctx, settleDelay); err != nil {
			return err
		}
		return errors.Join(m.overview(ctx, driver, all), m.largeRelease(ctx, driver))
	})
	if err == nil {
		err = m.largeLog(ctx)
	}
	printTable(m.rows...)
	return err
}

// time adds a row for a step that is repeated. The longest frame is how long the page did not respond, in the worst run.
func (m *pageMeter) time(title string, runs int, step func(run int) error) error {
	log.Print(title)
	var times timings
	var longestFrame float64
	for run := range runs {
		start := time.Now()
		if err := step(run); err != nil {
			return fmt.Errorf("%s: %w", title, err)
		}
		times = append(times, time.Since(start))
		// The browser records the frames that take more than 50 ms.
		frame, err := browser.Evaluate[float64](m.Window, `Math.max(50, ...performance.getEntriesByType("long-animation-frame").map((e) => e.duration))`)
		if err != nil {
			return err
		}
		longestFrame = max(longestFrame, frame)
	}
	m.rows = append(m.rows, fmt.Sprintf("%s\t%s\t%s\t%.0f ms", title, seconds(times.median()), seconds(slices.Max(times)), longestFrame))
	return nil
}

// open loads a URL, and waits until a condition is true and the result has been painted.
func (m *pageMeter) open(url, condition string) error {
	return errors.Join(m.Do(chromedp.Navigate(url)), m.awaitPainted(condition))
}

func (m *pageMeter) awaitPainted(condition string) error {
	if err := m.Await(condition, pagePollInterval); err != nil {
		return err
	}
	_, err := chromedp.Run(m.Context, chromedp.Evaluate[bool](
		"new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(true))))", chromedp.EvalAwaitPromise))
	return err
}

// withServer calls use with the URL of the overview.
func (m *pageMeter) withServer(kubeconfig string, use func(base string) error) error {
	server, err := browser.StartServer(kubeconfig)
	if err != nil {
		return err
	}
	var base string
	if err = m.open(server.URL, `document.querySelector(".states")`); err == nil {
		base, err = browser.Evaluate[string](m.Window, "document.baseURI")
	}
	if err == nil {
		err = use(base)
	}
	return errors.Join(err, server.Stop())
}

func (m *pageMeter) overview(ctx context.Context, d *convoyDriver, all []string) error {
	isComplete := fmt.Sprintf(`document.querySelector(".states .count").innerText === "%d"`, len(all))
	if err := m.time(fmt.Sprintf("Overview of %d Releases, from the start of the command", len(all)), pageRuns, func(int) error {
		return m.withServer(d.Kubeconfig, func(string) error { return m.Await(isComplete, pagePollInterval) })
	}); err != nil {
		return err
	}
	return m.withServer(d.Kubeconfig, func(base string) error {
		return errors.Join(
			m.time("Overview, loaded again", pageRuns, func(int) error { return m.open(base, isComplete) }),
			m.time("A change, from the start of the write", pageRuns, func(run int) error {
				name := all[len(all)-1-run]
				if _, err := d.Convoy.CoreV1alpha1().Releases(namespace).Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"suspend":true}}`), metav1.PatchOptions{}); err != nil {
					return err
				}
				return m.awaitPainted(fmt.Sprintf(`document.getElementById("release:%s/%s")?.innerText.includes("Suspended")`, namespace, name))
			}))
	})
}

func (m *pageMeter) largeRelease(ctx context.Context, d *convoyDriver) error {
	installer := d.toolFor(manyObjects(largeRelease))
	if _, err := installer.installOneByOne(ctx, []string{"many"}); err != nil {
		return err
	}
	// Each run has a new server, which has no earlier answer to reuse.
	return m.time(fmt.Sprintf("Tree of %d objects, from the start of the command", largeRelease), 3, func(int) error {
		return m.withServer(d.Kubeconfig, func(base string) error {
			return m.open(base+"releases/"+namespace+"/many/objects", fmt.Sprintf(`document.querySelector(".pages")?.innerText.includes("of %d")`, largeRelease))
		})
	})
}

// largeLog needs a sandbox that runs containers.
func (m *pageMeter) largeLog(ctx context.Context) error {
	e := &environment{Sandbox: &harness.Sandbox{}}
	if err := e.Start("--node=kubelet"); err != nil {
		return err
	}
	defer os.RemoveAll(e.Dir)
	defer e.Stop()
	if err := errors.Join(e.commitCharts(), e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})); err != nil {
		return err
	}
	ctx, e.fail = context.WithCancelCause(ctx)
	defer e.fail(nil)
	if _, err := e.setUpConvoy(ctx); err != nil {
		return err
	}
	// With shorter lines, the kubelet would rotate the log. Without the pause, containerd could drop its end.
	script := fmt.Sprintf("yes %s | head -c %d; sleep 2", strings.Repeat("log-", 249)+"end", largeLog)
	release := (&harness.App{Namespace: namespace, Name: "talker"}).NewRelease(core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{harness.Job("talk", script)}})
	release.Spec.Content = core.Content{Type: core.ContentHelm, Helm: new(manyObjects(1))}
	if err := e.Client.Create(ctx, release); err != nil {
		return err
	}
	return m.withServer(e.Kubeconfig, func(base string) error {
		url := base + "releases/" + namespace + "/talker/hook?phase=" + string(core.PhasePreSync) + "&name=talk"
		if err := m.open(url, `document.querySelector("#run .badge")?.innerText.includes("Succeeded")`); err != nil {
			return err
		}
		return m.time("Log of 10 MB, until its last line", 3, func(int) error {
			return m.open(url, fmt.Sprintf(`document.querySelector(".log p").textContent.includes("End of the log") &&
				document.querySelector(".log pre").textContent.length === %d`, largeLog))
		})
	})
}
