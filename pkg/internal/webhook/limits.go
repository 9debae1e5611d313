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
	// bodiesInFlight is how many bodies of the greatest size fit in memory.
	bodiesInFlight = 32
	maxRateKeys    = 10_000
)

var (
	errTooMany = refusal{http.StatusTooManyRequests, "Too many requests"}
	errBusy    = refusal{http.StatusServiceUnavailable, "Too many requests are in flight"}
)

// admit reads a body within the limits. release gives its memory back.
func (r *receiver) admit(w http.ResponseWriter, request *http.Request) (body []byte, release func(), err error) {
	reader := &meteredReader{reader: http.MaxBytesReader(w, request.Body, r.maxBody), memory: r.memory}
	tooLarge := refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("The body exceeds the limit of %d bytes", r.maxBody)}
	if !r.clients.allow(clientOf(request, r.clientHeader)) {
		return nil, reader.release, errTooMany
	}
	if request.ContentLength > r.maxBody {
		return nil, reader.release, tooLarge
	}
	body, err = io.ReadAll(reader)
	switch _, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case isTooLarge:
		err = tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = refusal{http.StatusRequestTimeout, fmt.Sprintf("The request was not sent within %s", r.readTimeout)}
	case err != nil && !errors.Is(err, errBusy):
		err = refusal{http.StatusBadRequest, "The body is incomplete"}
	}
	return body, reader.release, err
}

// meteredReader charges for bytes as they come, so that callers who send slowly keep nobody else out.
type meteredReader struct {
	reader io.Reader
	memory *semaphore.Weighted
	held   int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if !m.memory.TryAcquire(int64(n)) {
		return 0, errBusy
	}
	m.held += int64(n)
	return n, err
}

func (m *meteredReader) release() { m.memory.Release(m.held) }

// clientOf names a caller by its address or, as one host has a whole network of them in IPv6, by that.
func clientOf(request *http.Request, header string) string {
	// The server sets RemoteAddr.
	peer, _ := netip.ParseAddrPort(request.RemoteAddr)
	address := peer.Addr()
	// Only the last entry is the proxy's own word.
	entries := strings.Split(strings.Join(request.Header.Values(header), ","), ",")
	if forwarded, err := netip.ParseAddr(strings.TrimSpace(entries[len(entries)-1])); err == nil {
		address = forwarded
	}
	if address = address.Unmap(); address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// rates keeps a token bucket for each of the keys that were used last.
type rates struct {
	perSecond float64
	burst     int

	mutex   sync.Mutex
	buckets *lru.Cache
}

func newRates(perSecond, burstSeconds float64) *rates {
	return &rates{perSecond: perSecond, burst: int(math.Ceil(perSecond * burstSeconds)), buckets: lru.New(maxRateKeys)}
}

func (r *rates) allow(key string) bool {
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
