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

// front is a load balancer before the second cluster, which a test can break. It also serves logs, for lack of a kubelet.
type front struct {
	*httptest.Server
	// intercept, if set, is true of a request that it has answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	// hanging counts the requests that are held.
	hanging atomic.Int32

	mutex   sync.Mutex
	watches map[string]int
}

func newFront(t *testing.T) *front {
	upstream, err := url.Parse(remote.Config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(remote.Config))
	require.NoError(t, err)

	f := &front{watches: map[string]int{}}
	f.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := f.intercept.Load(); intercept != nil && (*intercept)(w, r) {
			return
		}
		if strings.HasSuffix(r.URL.Path, "/log") {
			fmt.Fprint(w, "2020-01-01T00:00:00.000000000Z "+podLog)
			return
		}
		if r.URL.Query().Has("watch") {
			token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
			f.countWatches(token, 1)
			defer f.countWatches(token, -1)
		}
		proxy.ServeHTTP(w, r)
	}))
	f.EnableHTTP2, f.Config.ErrorLog = true, proxy.ErrorLog
	f.StartTLS()
	t.Cleanup(func() { f.Config.Close() })
	return f
}

func (f *front) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.Certificate().Raw})
}

// countWatches returns how many watches are open with a token, after adding to that.
func (f *front) countWatches(token string, add int) int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.watches[token] += add
	return f.watches[token]
}

// hang never answers the requests that match.
func (f *front) hang(matches func(*http.Request) bool) {
	f.intercept.Store(new(func(_ http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		f.hanging.Add(1)
		defer f.hanging.Add(-1)
		<-r.Context().Done()
		return true
	}))
}

func (f *front) mend() {
	f.intercept.Store(nil)
}
