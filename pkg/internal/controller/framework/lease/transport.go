package lease

import (
	"context"
	"io"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Guard wraps a transport, so that it sends write requests only while this process holds the Lease. Reads are always sent.
func (l *Lock) Guard(next http.RoundTripper) http.RoundTripper {
	return guard{lock: l, next: next}
}

type guard struct {
	lock *Lock
	next http.RoundTripper
}

var _ utilnet.RoundTripperWrapper = guard{}

func (g guard) WrappedRoundTripper() http.RoundTripper { return g.next }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		return g.next.RoundTrip(request)
	}
	ctx := request.Context()
	if err := g.lock.waitUntilHeld(ctx); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	if request.Body == nil || request.Body == http.NoBody {
		return g.next.RoundTrip(request)
	}
	// The request may still wait for a connection, so the Lease is checked again when its body is sent.
	guarded := request.WithContext(ctx)
	guarded.Body = guardedBody{request.Body, ctx, g.lock}
	if request.GetBody != nil {
		guarded.GetBody = func() (io.ReadCloser, error) {
			body, err := request.GetBody()
			return guardedBody{body, ctx, g.lock}, err
		}
	}
	return g.next.RoundTrip(guarded)
}

type guardedBody struct {
	io.ReadCloser
	ctx  context.Context
	lock *Lock
}

func (b guardedBody) Read(data []byte) (int, error) {
	if err := b.lock.waitUntilHeld(b.ctx); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(data)
}
