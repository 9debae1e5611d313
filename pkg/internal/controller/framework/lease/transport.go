package lease

import (
	"context"
	"io"
	"net/http"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Guard wraps a transport, so that it sends write requests only while this process holds the Lease. Reads are always sent.
func (t *term) Guard(next http.RoundTripper) http.RoundTripper {
	return guard{term: t, next: next}
}

type guard struct {
	term *term
	next http.RoundTripper
}

var _ utilnet.RoundTripperWrapper = guard{}

func (g guard) WrappedRoundTripper() http.RoundTripper { return g.next }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet || request.Method == http.MethodHead {
		return g.next.RoundTrip(request)
	}
	ctx := request.Context()
	if err := g.term.waitUntilHeld(ctx); err != nil {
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
	guarded.Body = guardedBody{request.Body, ctx, g.term}
	if request.GetBody != nil {
		guarded.GetBody = func() (io.ReadCloser, error) {
			body, err := request.GetBody()
			return guardedBody{body, ctx, g.term}, err
		}
	}
	return g.next.RoundTrip(guarded)
}

type guardedBody struct {
	io.ReadCloser
	ctx  context.Context
	term *term
}

func (b guardedBody) Read(data []byte) (int, error) {
	if err := b.term.waitUntilHeld(b.ctx); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(data)
}
