package agentless

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

const podLog = "written on the second cluster\n"

// loadBalancer is a proxy in front of the second cluster that a test can make fail. It also serves Pod logs, because the cluster
// has no kubelet.
type loadBalancer struct {
	*httptest.Server
	// intercept, if set, is called first for each request. It reports whether it has handled the request.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	// hanging is the number of requests that hang is currently blocking.
	hanging atomic.Int32

	mutex   sync.Mutex
	watches map[string]int
}

func newLoadBalancer(t *testing.T) *loadBalancer {
	upstream, err := url.Parse(remote.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(remote.Config))
	require.NoError(t, err)

	b := &loadBalancer{watches: map[string]int{}}
	b.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := b.intercept.Load(); intercept != nil && (*intercept)(w, r) {
			return
		}
		if strings.HasSuffix(r.URL.Path, "/log") {
			fmt.Fprint(w, "2020-01-01T00:00:00.000000000Z "+podLog)
			return
		}
		if r.URL.Query().Has("watch") {
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			b.countWatches(token, 1)
			defer b.countWatches(token, -1)
		}
		proxy.ServeHTTP(w, r)
	}))
	b.EnableHTTP2, b.Config.ErrorLog = true, proxy.ErrorLog
	b.StartTLS()
	t.Cleanup(func() { b.Config.Close() })
	return b
}

func (b *loadBalancer) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.Certificate().Raw})
}

// countWatches adds add to the number of open watches that use a token, and returns the new number.
func (b *loadBalancer) countWatches(token string, add int) int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.watches[token] += add
	return b.watches[token]
}

// hang makes the load balancer block the matching requests until the client cancels them.
func (b *loadBalancer) hang(matches func(*http.Request) bool) {
	b.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		b.hanging.Add(1)
		defer b.hanging.Add(-1)
		<-r.Context().Done()
		return true
	}))
}

func (b *loadBalancer) stopIntercepting() {
	b.intercept.Store(nil)
}
