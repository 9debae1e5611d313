package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// maxAdvertisement limits the size in bytes of the server's list of refs, because the list is kept in memory.
const maxAdvertisement = 64 << 20

const errTooManyRefs upstream.SafeError = "the list of refs exceeds the limit of 64 MiB"

// By default, go-git hides multi_ack and multi_ack_detailed from the capabilities of an HTTP server, and Azure DevOps rejects a
// request that has neither. They change only how a server acknowledges the commits that a client already has, and convoy never
// has any. go-git offers this setting only for the whole process.
func init() {
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
}

// NewOverHTTP returns a client of Git's smart HTTP protocol.
func NewOverHTTP(remote upstream.Remote, location *url.URL, httpTransport *upstream.Transport, options *upstream.Options) (*Repository, error) {
	bare := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
	endpoint, err := transport.NewEndpoint(bare.String())
	if err != nil {
		return nil, upstream.ErrURL
	}
	// go-git does not escape the path when it builds a request.
	endpoint.Path = strings.TrimRight(location.EscapedPath(), "/")
	client := githttp.NewClient(&http.Client{Transport: smartHTTP{httpTransport}})

	connect := func(ctx context.Context, auth transport.AuthMethod) (gitSession, *packp.AdvRefs, error) {
		// A session rewrites its endpoint when it is redirected, so it gets a copy.
		session, err := client.NewUploadPackSession(new(*endpoint), auth)
		if err != nil {
			return nil, nil, err
		}
		advertised, err := session.AdvertisedReferencesContext(ctx)
		if errors.Is(err, transport.ErrEmptyRemoteRepository) {
			return session, packp.NewAdvRefs(), nil
		}
		return session, advertised, err
	}
	if remote.Login != nil {
		return &Repository{options: options, connect: func(ctx context.Context) (session gitSession, advertised *packp.AdvRefs, err error) {
			err = remote.Login.Use(ctx, func(password credential.Password) (err error) {
				session, advertised, err = connect(ctx, &githttp.BasicAuth{Username: password.Username, Password: password.Password})
				return err
			})
			return session, advertised, err
		}}, nil
	}
	var isBitbucket atomic.Bool
	isBitbucket.Store(isBitbucketCloud(location))
	return &Repository{options: options, connect: func(ctx context.Context) (gitSession, *packp.AdvRefs, error) {
		known := isBitbucket.Load()
		session, advertised, err := connect(ctx, basicAuth(remote, known))
		// Other servers get no second attempt, because some of them ban an address after a number of failed logins.
		if errors.Is(err, errBitbucketLogin) && remote.Token != "" && !known {
			isBitbucket.Store(true)
			return connect(ctx, basicAuth(remote, true))
		}
		return session, advertised, err
	}}, nil
}

// smartHTTP is a transport that passes only Git protocol responses and redirects on to go-git. go-git would otherwise read an
// error page of any size and include it in its error.
type smartHTTP struct {
	next http.RoundTripper
}

func (s smartHTTP) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var content io.Reader
	switch {
	case response.StatusCode/100 == 3 && response.Header.Get("Location") != "":
		content = http.NoBody
	case response.StatusCode != http.StatusOK:
		err = errorOf(response)
	case !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-"):
		err = ErrNotGit
	case request.Method == http.MethodPost:
		content, err = checkAccepted(response.Body)
	default:
		content, err = readAdvertisement(response.Body)
	}
	if err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{content, response.Body}
	return response, nil
}

// checkAccepted returns errRequestRejected if the server rejected the request for a pack. go-git reports a rejection only as
// text, without an error type. The returned reader yields the complete body.
func checkAccepted(body io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(body)
	start, err := buffered.Peek(len("0000ERR "))
	if errors.Is(err, io.EOF) || bytes.HasSuffix(start, []byte("ERR ")) {
		return nil, errRequestRejected
	}
	return buffered, err
}

// readAdvertisement reads the list of refs to the end of the body. go-git stops before the end, which would prevent the
// connection from being reused.
func readAdvertisement(body io.Reader) (io.Reader, error) {
	list, err := io.ReadAll(io.LimitReader(body, maxAdvertisement+1))
	if len(list) > maxAdvertisement {
		return nil, errTooManyRefs
	}
	if usesSHA256(list) {
		return nil, errSHA256
	}
	return bytes.NewReader(list), err
}
