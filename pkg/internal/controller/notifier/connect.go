package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/notifier/provider"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// sendTimeout limits each request to a receiver.
const sendTimeout = 15 * time.Second

// errHostNotAllowed does not name the host, because the URL may be a credential.
const errHostNotAllowed upstream.SafeError = "the receiver's host is not allowed; ask an administrator to add it to --allowed-notifier-hosts"

// connection is a Notifier's way to its receiver.
type connection struct {
	// version identifies the spec and the Secrets that the connection was made from.
	version string
	// problem says why there is no provider.
	problem  error
	provider provider.Provider
	// samples sends the samples. It names commit statuses differently, so that a sample never replaces a real status.
	samples   provider.Provider
	transport *upstream.Transport
}

func (c *connection) close() {
	if c.transport != nil {
		c.transport.Close()
	}
}

// versionOf changes when a Notifier needs a new connection. It reads only metadata.
func (s *sender) versionOf(ctx context.Context, notifier notification.Notifier) (string, error) {
	version := fmt.Sprint(notifier.Generation)
	for _, ref := range notifier.Secrets() {
		secret := metadataOf("Secret")
		if err := s.GetCache().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); client.IgnoreNotFound(err) != nil {
			return "", err
		}
		version += "/" + secret.ResourceVersion
	}
	return version, nil
}

// connect makes no request to the receiver. It returns an error only if a Secret could not be read.
func (s *sender) connect(ctx context.Context, notifier notification.Notifier, version string) (connection, error) {
	c, values := connection{version: version}, map[extensions.SecretKeyReference]string{}
	for _, ref := range notifier.Secrets() {
		var secret corev1.Secret
		switch err := s.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, &secret); {
		case apierrors.IsNotFound(err):
			c.problem = fmt.Errorf("there is no Secret %q in namespace %q; create it", ref.Name, ref.Namespace)
			return c, nil
		case err != nil:
			return c, err
		}
		// An empty key would silently turn the signature off.
		if values[ref] = string(secret.Data[ref.Key]); text.TrimSecret(values[ref]) == "" {
			c.problem = fmt.Errorf("the key %q of Secret %q in namespace %q is missing or empty; add a value", ref.Key, ref.Name, ref.Namespace)
			return c, nil
		}
	}
	value := func(ref *extensions.SecretKeyReference) string {
		if ref == nil {
			return ""
		}
		return values[notifier.Qualify(*ref)]
	}
	c.problem = c.setUp(notifier, value, s.hosts, s.Guard)
	return c, nil
}

// setUp makes the providers. Its error is safe to show in a status.
func (c *connection) setUp(notifier notification.Notifier, value secretValue, hosts *address.Hosts, guard func(http.RoundTripper) http.RoundTripper) (err error) {
	if c.transport, err = upstream.NewTransport(upstream.Remote{CABundle: notifier.Spec.CABundle}, &address.Hosts{}); err != nil {
		return err
	}
	httpClient := &http.Client{Transport: guard(allowedHosts{hosts, c.transport}), CheckRedirect: upstream.CheckRedirect, Timeout: sendTimeout}
	if c.provider, err = newProvider(notifier, value, "", httpClient); err != nil {
		return err
	}
	if c.samples, err = newProvider(notifier, value, "-test", httpClient); err != nil {
		return err
	}
	if url, err := address.Parse(urlOf(notifier, value)); err != nil || hosts.Check(url) != nil {
		return errHostNotAllowed
	}
	return nil
}

// secretValue returns the value of a key that has been read, or "" for nil.
type secretValue func(*extensions.SecretKeyReference) string

func urlOf(notifier notification.Notifier, value secretValue) string {
	var ref *extensions.SecretKeyReference
	if chat := cmp.Or(notifier.Spec.Slack, notifier.Spec.Teams); chat != nil {
		ref = &chat.URLRef
	} else if webhook := notifier.Spec.Webhook; webhook != nil {
		ref = webhook.URLRef
	}
	return cmp.Or(notifier.PublicURL(), strings.TrimSpace(text.WithoutBOM(value(ref))))
}

func newProvider(notifier notification.Notifier, value secretValue, contextSuffix string, httpClient *http.Client) (provider.Provider, error) {
	var status provider.StatusConfig
	if server := notifier.GitServer(); server != nil {
		status = provider.StatusConfig{
			Address: server.URL, Token: value(server.TokenRef), SourceHosts: server.SourceHosts,
			ContextPrefix: cmp.Or(server.ContextPrefix, "convoy") + contextSuffix,
		}
		if app := server.App; app != nil {
			status.App = &provider.GitHubApp{AppID: app.AppID, InstallationID: app.InstallationID, PrivateKey: value(&app.PrivateKeyRef)}
		}
	}
	switch spec := notifier.Spec; spec.Type {
	case extensions.NotifierSlack:
		return provider.NewSlack(provider.SlackConfig{URL: urlOf(notifier, value)}, httpClient)
	case extensions.NotifierTeams:
		return provider.NewTeams(provider.TeamsConfig{URL: urlOf(notifier, value)}, httpClient)
	case extensions.NotifierWebhook:
		return provider.NewWebhook(provider.WebhookConfig{URL: urlOf(notifier, value), Key: value(spec.Webhook.SecretRef)}, httpClient)
	case extensions.NotifierGitHub:
		return provider.NewGitHub(status, httpClient)
	case extensions.NotifierGitLab:
		return provider.NewGitLab(status, httpClient)
	case extensions.NotifierGitea:
		return provider.NewGitea(status, httpClient)
	default:
		return nil, errors.New("this version of convoy-controller-manager does not know spec.type; finish the upgrade")
	}
}

// allowedHosts checks every request, so that neither a redirect nor a request for a token can reach another host.
type allowedHosts struct {
	hosts *address.Hosts
	next  http.RoundTripper
}

func (a allowedHosts) RoundTrip(request *http.Request) (*http.Response, error) {
	if a.hosts.Check(request.URL) != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errHostNotAllowed
	}
	return a.next.RoundTrip(request)
}
