package oci

import (
	"net/http"
	"slices"
	"sync"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/util/credential"
)

// HelperAddress returns the name by which Docker's credential helpers know a host.
func HelperAddress(host string) string {
	if slices.Contains(dockerHub, host) {
		host = dockerHub[0]
	}
	return credentials.ServerAddressFromHostname(host)
}

func newAuthClient(transport *upstream.Transport, host string, credential auth.Credential) *auth.Client {
	return &auth.Client{
		Client:     &http.Client{Transport: transport, CheckRedirect: upstream.CheckRedirect},
		Credential: auth.StaticCredential(host, credential),
		Cache:      auth.NewCache(),
	}
}

// renewingClient sends requests with short-lived credentials.
type renewingClient struct {
	host      string
	transport *upstream.Transport
	login     *upstream.Login

	mutex    sync.Mutex
	password credential.Password
	client   *auth.Client
}

func (c *renewingClient) Do(request *http.Request) (*http.Response, error) {
	return c.login.Send(request.Context(), func(password credential.Password) (*http.Response, error) {
		return c.clientFor(password).Do(request)
	})
}

// clientFor returns a new client for each new credential, because a client keeps sending the header that it has cached.
func (c *renewingClient) clientFor(password credential.Password) *auth.Client {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.password != password {
		c.password = password
		c.client = newAuthClient(c.transport, c.host, auth.Credential{Username: password.Username, Password: password.Password, RefreshToken: password.RefreshToken})
	}
	return c.client
}
