package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const cookieName = "convoy-ui"

// Loopback serves one Session on 127.0.0.1, to the browsers that have opened its URL.
type Loopback struct {
	listener net.Listener
	pages    http.Handler
	token    string
	// launchToken is valid for one request. It is given to the browser as an argument, which other users of the machine can see.
	launchToken  string
	launchIsUsed atomic.Bool
	// basePath is random, because a browser sends a cookie to every port of a host. The cookie is limited to this path, so that
	// another server on this machine does not receive it.
	basePath string
}

// Listen opens a port. If port is 0, it picks a free one.
func Listen(port uint16, session *Session) (*Loopback, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fmt.Errorf("%w; select another port with --port", err)
	}
	l := &Loopback{listener: listener, token: rand.Text(), launchToken: rand.Text(), basePath: "/" + strings.ToLower(rand.Text()[:10]) + "/"}
	l.pages = newHandler(l.basePath, func(*http.Request) *Session { return session })
	return l, nil
}

// URL lets a browser in.
func (l *Loopback) URL() string {
	return l.urlWith(l.token)
}

// LaunchURL is like URL, but works only once.
func (l *Loopback) LaunchURL() string {
	return l.urlWith(l.launchToken)
}

func (l *Loopback) urlWith(token string) string {
	return fmt.Sprintf("http://%s/?token=%s", l.listener.Addr(), token)
}

// Serve returns when the context is done.
func (l *Loopback) Serve(ctx context.Context) error {
	server := &http.Server{Handler: l, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(l.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (l *Loopback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	switch origin := r.Header.Get("Origin"); {
	case !isLoopbackHost(r.Host):
		// A site can make its own name resolve to 127.0.0.1, and the browser then treats this server as a part of that site.
		http.Error(w, "This page is served only as 127.0.0.1 or localhost.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "Requests from other sites are not accepted.", http.StatusForbidden)
	case r.URL.Path == "/" && l.acceptToken(r.URL.Query().Get("token")):
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: l.token, Path: l.basePath, HttpOnly: true, SameSite: http.SameSiteStrictMode})
		http.Redirect(w, r, l.basePath, http.StatusSeeOther)
	case !slices.ContainsFunc(r.CookiesNamed(cookieName), func(cookie *http.Cookie) bool { return isEqual(cookie.Value, l.token) }):
		http.Error(w, `To use this page, open the address that "kubectl convoy ui" has printed. The address changes each time that the command starts.`,
			http.StatusUnauthorized)
	default:
		l.pages.ServeHTTP(w, r)
	}
}

func (l *Loopback) acceptToken(token string) bool {
	return isEqual(token, l.token) || isEqual(token, l.launchToken) && !l.launchIsUsed.Swap(true)
}

// isLoopbackHost accepts any port, because SSH can forward another port to this one.
func isLoopbackHost(hostAndPort string) bool {
	host, _, _ := strings.Cut(hostAndPort, ":")
	return host == "127.0.0.1" || host == "localhost"
}

func isEqual(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
