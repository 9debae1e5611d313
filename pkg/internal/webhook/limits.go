package webhook

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/lru"
)

const (
	// maxBodiesInFlight is the number of request bodies of the maximum size that may be in memory at the same time.
	maxBodiesInFlight = 32
	// maxGitHubBodiesInFlight is lower, because GitHub's limit is much larger and few of its payloads come close to that limit.
	maxGitHubBodiesInFlight = 3
	maxRateLimiterKeys      = 10_000
)

var (
	errRateLimited     = httpError{http.StatusTooManyRequests, "Too many requests"}
	errTooManyInFlight = httpError{http.StatusServiceUnavailable, "Too many requests are in flight"}
)

// bodyLimit limits the request bodies of one endpoint.
type bodyLimit struct {
	maxSize int64
	// inFlight limits the total size of the bodies that are in memory.
	inFlight *semaphore.Weighted
}

func (o *Options) bodyLimits() (forHTTP, forGitHub bodyLimit) {
	total := maxBodiesInFlight * o.maxBody
	return bodyLimit{o.maxBody, semaphore.NewWeighted(total)},
		bodyLimit{max(o.maxBody, o.maxGitHubBody), semaphore.NewWeighted(max(total, maxGitHubBodiesInFlight*o.maxGitHubBody))}
}

// readBody reads a request's body, and enforces the client's rate limit and the limits on size and memory. Call release when the
// body is no longer needed, even after an error.
func (r *receiver) readBody(w http.ResponseWriter, request *http.Request, limit bodyLimit) (body []byte, release func(), err error) {
	if !r.clientLimiter.allow(clientKey(request, r.clientHeader)) {
		return nil, func() {}, errRateLimited
	}
	return r.readLimitedBody(w, request, limit)
}

// readLimitedBody is like readBody, but does not apply the client's rate limit.
func (r *receiver) readLimitedBody(w http.ResponseWriter, request *http.Request, limit bodyLimit) (body []byte, release func(), err error) {
	reader := &meteredReader{reader: http.MaxBytesReader(w, request.Body, limit.maxSize), bodyBytes: limit.inFlight}
	tooLarge := httpError{http.StatusRequestEntityTooLarge, fmt.Sprintf("The body exceeds the limit of %d bytes", limit.maxSize)}
	if request.ContentLength > limit.maxSize {
		return nil, reader.release, tooLarge
	}
	body, err = io.ReadAll(reader)
	switch _, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case isTooLarge:
		err = tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = httpError{http.StatusRequestTimeout, fmt.Sprintf("The request was not sent within %s", r.readTimeout)}
	case err != nil && !errors.Is(err, errTooManyInFlight):
		err = httpError{http.StatusBadRequest, "The body is incomplete"}
	}
	return body, reader.release, err
}

// meteredReader counts bytes towards the memory limit as they arrive instead of reserving them in advance, so that slow clients
// cannot block others.
type meteredReader struct {
	reader    io.Reader
	bodyBytes *semaphore.Weighted
	acquired  int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if !m.bodyBytes.TryAcquire(int64(n)) {
		return 0, errTooManyInFlight
	}
	m.acquired += int64(n)
	return n, err
}

func (m *meteredReader) release() { m.bodyBytes.Release(m.acquired) }

// clientKey returns the key for a client's rate limit. For IPv4, that is the address. For IPv6, it is the /64 network, because a
// single host can use any address in its network.
func clientKey(request *http.Request, header string) string {
	// The HTTP server always sets RemoteAddr to a valid address.
	peer, _ := netip.ParseAddrPort(request.RemoteAddr)
	address := peer.Addr()
	// Only the last entry comes from the proxy. The client controls the others.
	entries := strings.Split(strings.Join(request.Header.Values(header), ","), ",")
	if forwarded, err := netip.ParseAddr(strings.TrimSpace(entries[len(entries)-1])); err == nil {
		address = forwarded
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// keyedRateLimiter keeps a token bucket for each recently used key.
type keyedRateLimiter struct {
	perSecond float64
	burst     int

	mutex   sync.Mutex
	buckets *lru.Cache
}

func newKeyedRateLimiter(perSecond, burstSeconds float64) *keyedRateLimiter {
	return &keyedRateLimiter{perSecond: perSecond, burst: int(math.Ceil(perSecond * burstSeconds)), buckets: lru.New(maxRateLimiterKeys)}
}

func (r *keyedRateLimiter) allow(key string) bool {
	if r.perSecond == 0 {
		return true
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	bucket, known := r.buckets.Get(key)
	if !known {
		bucket = flowcontrol.NewTokenBucketPassiveRateLimiter(float32(r.perSecond), r.burst)
		r.buckets.Add(key, bucket)
	}
	return bucket.(flowcontrol.PassiveRateLimiter).TryAccept()
}
