// Package web serves the page of "kubectl convoy ui". The server renders all HTML. A page stays current through server-sent
// events, each of which contains the page's content again.
//
// The handler knows nothing about how a user is authenticated: it asks for the Session of each request. Loopback is the only
// caller, and has one Session.
package web

import (
	"embed"
	"net/http"
)

//go:embed assets
var assets embed.FS

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// server serves all pages under one path.
type server struct {
	// basePath begins and ends with a slash. Every link is relative to it.
	basePath  string
	sessionOf func(*http.Request) *Session
}

// newHandler returns a handler for requests that have already been authenticated.
func newHandler(basePath string, sessionOf func(*http.Request) *Session) http.Handler {
	s := &server{basePath, sessionOf}
	const release, fleet = "/releases/{namespace}/{name}", "/fleets/{namespace}/{name}"
	mux := http.NewServeMux()
	for pattern, load := range map[string]pageFunc{
		"/{$}":               overviewPage,
		"/approvals":         approvalsPage,
		"/fleets":            fleetsPage,
		release:              releaseTab("Timeline", "timeline", timelineTab),
		release + "/hook":    releaseTab("Timeline", "hook", hookTab),
		release + "/objects": releaseTab("Objects", "objects", objectsTab),
		release + "/object":  releaseTab("Objects", "object", objectTab),
		release + "/diff":    releaseTab("Diff", "diff", diffTab),
		release + "/history": releaseTab("History", "history", historyTab),
		release + "/compare": releaseTab("History", "compare", compareTab),
		release + "/hooks":   releaseTab("Hooks and policies", "hooks", hooksTab),
		fleet:                fleetPage,
		fleet + "/diff":      fleetDiffPage,
		"/":                  unknownPage,
	} {
		mux.HandleFunc("GET "+pattern, s.servePage(load))
	}
	mux.HandleFunc("GET "+release+"/hook/log", s.serveLog(hookLog))
	mux.HandleFunc("GET "+release+"/object/log", s.serveLog(objectLog))
	mux.HandleFunc("POST "+release, s.serveAction(findReleaseAction))
	mux.HandleFunc("POST "+fleet, s.serveAction(findFleetAction))
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	return http.StripPrefix(basePath[:len(basePath)-1], http.NewCrossOriginProtection().Handler(mux))
}

func setSecurityHeaders(header http.Header) {
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}
