package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// loadTimeout limits the requests for one version of a page.
	loadTimeout = 20 * time.Second
	// slowLoad is the time after which a load checks whether the API server answers at all.
	slowLoad = 2 * time.Second
	// refreshInterval is how often a page is loaded again without a change, for what is not watched, such as Pods and permissions.
	refreshInterval = 5 * time.Second
	// heartbeatInterval is how often the browser is told that the connection works. main.js waits for several intervals.
	heartbeatInterval = 2 * time.Second
	// minPause is the least time between two versions of a page.
	minPause = 100 * time.Millisecond
)

// page is what a URL shows.
type page struct {
	title string
	// template names the template that renders data.
	template string
	data     any
	// isRunning is true if the page changes with the time, and is then loaded every second.
	isRunning bool
}

// pageFunc reads what a page shows.
type pageFunc func(*request) (page, error)

// version is a rendered page, and the content of a server-sent event.
type version struct {
	Title string        `json:"title"`
	HTML  template.HTML `json:"html,omitempty"`
	// Disconnected says why there is no HTML. The browser keeps the last version, and marks it as outdated.
	Disconnected string `json:"disconnected,omitempty"`

	status    int
	isRunning bool
}

// frame is what surrounds the content of every page.
type frame struct {
	Context, User string
	ReadOnly      bool
	Sections      []tab
	Warnings      []string
	Content       template.HTML
}

// tab is a link in a row of links, one of which is the current page.
type tab struct {
	Label, Link string
	Count       int
	IsCurrent   bool
}

func (s *server) servePage(load pageFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, from *http.Request) {
		if from.Header.Get("Accept") == "text/event-stream" {
			s.streamPage(w, from, load)
			return
		}
		first := s.loadVersion(from, load, nil)
		document, err := execute("document", struct {
			version
			BasePath string
		}{first, s.basePath})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(first.status)
		fmt.Fprint(w, document)
	}
}

// streamPage sends a page whenever it has changed, until the browser goes away.
func (s *server) streamPage(w http.ResponseWriter, from *http.Request, load pageFunc) {
	events, changes := newEventStream(w), &listener{changed: make(chan struct{}, 1)}
	defer changes.close()
	defer events.keepAlive(from.Context())()
	var sent version
	for {
		start := time.Now()
		latest := s.loadVersion(from, load, changes)
		if latest != sent && events.send("page", latest) != nil {
			return
		}
		sent = latest
		interval := refreshInterval
		if latest.isRunning || latest.Disconnected != "" {
			interval = time.Second
		}
		// A page that is slow to read is read less often, so that an open browser cannot keep the cluster busy.
		time.Sleep(min(max(minPause, time.Since(start)), refreshInterval))
		select {
		case <-from.Context().Done():
			return
		case <-changes.changed:
		case <-time.After(interval):
		}
	}
}

func (s *server) loadVersion(from *http.Request, load pageFunc, changes *listener) version {
	ctx, cancel := context.WithTimeoutCause(from.Context(), loadTimeout, noAnswerWithin(loadTimeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := s.newRequest(ctx, from)
	r.listener = changes
	defer time.AfterFunc(slowLoad, func() {
		if err := r.checkAvailable(ctx); err != nil {
			abort(err)
		}
	}).Stop()
	shown, err := load(r)
	// A page of which only one part has timed out is still shown.
	if errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		err = cmp.Or(context.Cause(ctx), err)
	}
	result := version{status: http.StatusOK, isRunning: shown.isRunning}
	if err != nil {
		failure := problemOf(err)
		if failure.IsTemporary && !r.isFirstVersion() {
			return version{Disconnected: failure.Detail}
		}
		shown, result.status = page{title: failure.Title, template: "problemPage", data: r.problemView(failure)}, failure.status
	}
	content, err := execute(shown.template, shown.data)
	if err == nil {
		result.HTML, err = execute("frame", r.frameAround(content))
	}
	if err != nil {
		return version{status: http.StatusInternalServerError, Disconnected: "The page cannot be rendered: " + err.Error()}
	}
	result.Title = shown.title + " · convoy"
	return result
}

func noAnswerWithin(limit time.Duration) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf("the API server has not answered for %s", limit))
}

// checkAvailable tells an API server that is frozen or starting from a page that is merely slow to read.
func (s *Session) checkAvailable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	// Every user may read the list of a group's resources.
	switch err := s.Client.Convoy.RESTClient().Get().Do(ctx).Error(); {
	case errors.Is(err, context.DeadlineExceeded):
		return noAnswerWithin(slowLoad + probeInterval)
	case apierrors.IsServiceUnavailable(err):
		// Once kube-apiserver has noticed, it refuses new requests, but those that it has already passed on still hang.
		return err
	default:
		return nil
	}
}

func (r *request) frameAround(content template.HTML) frame {
	// A user who is limited to one namespace stays in that namespace.
	namespace := r.scope("releases")
	section, _, _ := strings.Cut(r.path, "/")
	result := frame{Context: r.Context, User: r.user().Username, ReadOnly: r.ReadOnly, Content: content, Sections: []tab{
		{Label: "Releases", Link: link("./", "namespace", namespace), IsCurrent: cmp.Or(section, "releases") == "releases"},
		{Label: "Approvals", Link: link("approvals", "namespace", namespace), IsCurrent: section == "approvals", Count: r.countApprovals()},
		{Label: "Fleets", Link: link("fleets", "namespace", namespace), IsCurrent: section == "fleets"},
	}}
	for line := range strings.Lines(r.warnings.String()) {
		result.Warnings = append(result.Warnings, asSentence(strings.TrimPrefix(line, "Warning: ")))
	}
	return result
}
