// Package browser drives the page of "kubectl convoy ui" in Chromium, for the tests and the benchmark.
package browser

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// ErrNotInstalled means that there is no browser to start.
var ErrNotInstalled = errors.New("chromium is not on the PATH; on Debian, install it with: apt-get install chromium")

// Browser is a running Chromium.
type Browser struct {
	ctx context.Context
	// Stop ends the browser's processes.
	Stop func()
}

// Start starts a browser that can reach only 127.0.0.1.
func Start(ctx context.Context) (*Browser, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, ErrNotInstalled
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// Chromium refuses to start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, disconnect := chromedp.NewContext(ctx)
	b := &Browser{ctx, func() { disconnect(); stopProcess() }}
	if err := chromedp.Do(ctx); err != nil {
		b.Stop()
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	return b, nil
}

// Server is a running "kubectl convoy ui".
type Server struct {
	// URL is the address that the command has printed.
	URL     string
	process *exec.Cmd
}

// StartServer starts the plugin in bin/ with a kubeconfig.
func StartServer(kubeconfig string, args ...string) (*Server, error) {
	process := exec.Command(harness.Root("bin", "kubectl-convoy"), append([]string{"ui", "--open=false", "--kubeconfig", kubeconfig}, args...)...)
	var messages strings.Builder
	process.Stderr = &messages
	output, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("kubectl convoy ui has printed no address (%w): %s", process.Wait(), &messages)
	}
	return &Server{strings.TrimSpace(line), process}, nil
}

// Signal sends a signal to the command.
func (s *Server) Signal(signal os.Signal) error {
	return s.process.Process.Signal(signal)
}

// Stop ends the command as Ctrl-C does.
func (s *Server) Stop() error {
	if s.process.ProcessState != nil {
		return nil
	}
	return errors.Join(s.process.Process.Signal(os.Interrupt), s.process.Wait())
}

// Window is a window with cookies of its own.
type Window struct {
	// Context is for the functions of chromedp.
	Context context.Context
	Close   func()

	lock   sync.Mutex
	errors []string
}

// NewWindow opens an empty window.
func (b *Browser) NewWindow() (*Window, error) {
	ctx, closeWindow := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	w := &Window{Context: ctx, Close: closeWindow}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		closeWindow()
		return nil, err
	}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// The browser also logs each response with an error status, which the page handles.
			if message.Type == chromedp.ConsoleException || message.Type == chromedp.ConsoleError && !strings.HasPrefix(message.Text, "Failed to load resource") {
				w.lock.Lock()
				w.errors = append(w.errors, message.Text)
				w.lock.Unlock()
			}
		}
	}()
	return w, nil
}

// Errors returns the exceptions of the page's scripts, and the violations of its content security policy.
func (w *Window) Errors() []string {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.errors
}

// Do runs steps with a time limit.
func (w *Window) Do(steps ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(w.Context, harness.WaitTimeout)
	defer cancel()
	return chromedp.Do(ctx, steps...)
}

// Evaluate returns the value of a JavaScript expression.
func Evaluate[T any](w *Window, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(w.Context, harness.WaitTimeout)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression))
}

// Await waits until a JavaScript expression is true. An error counts as false, because the page may be loading.
func (w *Window) Await(expression string, interval time.Duration) error {
	var lastErr error
	if wait.PollUntilContextTimeout(w.Context, interval, harness.WaitTimeout, true, func(context.Context) (isTrue bool, _ error) {
		isTrue, lastErr = Evaluate[bool](w, "Boolean("+expression+")")
		return isTrue, nil
	}) == nil {
		return nil
	}
	shown, _ := Evaluate[string](w, `document.body.innerText.replace(/\s+/g, " ").replace(/^(.{3000}).*(.{1000})$/, "$1 ... $2")`)
	return errors.Join(fmt.Errorf("timed out waiting for %s; the page shows:\n%s", expression, shown), lastErr)
}
