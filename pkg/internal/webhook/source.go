package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	sourceclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// rejectionDelay is the time from the end of a call's body to its rejection. It is longer than reading a Secret normally takes,
// so that the response time does not reveal whether the source exists.
const rejectionDelay = 2 * batchInterval

var (
	errNotAuthenticated = httpError{http.StatusForbidden, "The source does not exist, has no usable webhook Secret, or has another secret"}
	errNoSourcePath     = httpError{http.StatusNotFound, "Not found; call the path in the source's status.webhook.path"}
)

// sourceWebhooks authenticates the calls for sources, and records each call in the source's status. The controller manager then
// polls the source. The body of a call is used only to check its signature.
type sourceWebhooks struct {
	api     rest.Interface
	secrets corev1client.SecretsGetter
	// indexes has an entry for each kind of source, by the kind's name in a path.
	indexes map[string]*sourceIndex
	reads   *batcher[*corev1.Secret]
	writes  *batcher[struct{}]
}

// newSourceWebhooks returns a sourceWebhooks that works until ctx ends.
func newSourceWebhooks(ctx context.Context, config *rest.Config) (*sourceWebhooks, error) {
	// These clients have their own rate limits, so that calls for sources and events for Triggers do not delay each other.
	config = rest.CopyConfig(config)
	config.QPS, config.Burst = 100, 200
	sources, sourcesErr := sourceclient.NewForConfig(config)
	secrets, secretsErr := corev1client.NewForConfig(config)
	if err := errors.Join(sourcesErr, secretsErr); err != nil {
		return nil, err
	}
	api := sources.RESTClient()
	return &sourceWebhooks{
		api: api, secrets: secrets, reads: newBatcher[*corev1.Secret](), writes: newBatcher[struct{}](),
		indexes: map[string]*sourceIndex{
			"gitrepository": newSourceIndex(ctx, api, "gitrepositories", &source.GitRepository{}),
			"helmregistry":  newSourceIndex(ctx, api, "helmregistries", &source.HelmRegistry{}),
			"ociregistry":   newSourceIndex(ctx, api, "ociregistries", &source.OCIRegistry{}),
		},
	}, nil
}

// handleSource handles a call for a source. No rate limit applies, because it could reject the last push of a burst. The
// batchers limit the requests to the API server instead, and the controller manager limits the polls.
func (r *receiver) handleSource(w http.ResponseWriter, request *http.Request) error {
	index, name, found := r.sources.parsePath(request.URL.Path)
	if !found {
		return errNoSourcePath
	}
	if isUnsignedPing(request.Header) {
		return nil
	}
	body, release, err := r.readLimitedBody(w, request, r.sourceBodies)
	if err != nil {
		release()
		w.Header().Set("Connection", "close")
		return err
	}
	// Record the call even if the client disconnects.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(request.Context()), workTimeout)
	defer cancel()
	rejectAt := time.Now().Add(rejectionDelay)
	secret, err := r.sources.readSecret(ctx, index, name)
	isAuthentic := provesSecret(request, body, secret)
	release()
	switch {
	case err != nil:
		return err
	case isAuthentic:
		return r.sources.recordCall(ctx, index.resource, name)
	}
	klog.V(2).InfoS("A call for a source was not authenticated", "path", request.URL.Path, "hasSecret", len(secret) > 0)
	time.Sleep(time.Until(rejectAt))
	return errNotAuthenticated
}

// parsePath is the inverse of identity.SourceWebhookPath.
func (s *sourceWebhooks) parsePath(path string) (index *sourceIndex, name cache.ObjectName, found bool) {
	parts := strings.Split(strings.TrimSuffix(strings.TrimPrefix(path, identity.SourceWebhooksPath), "/"), "/")
	if len(parts) != 3 || s.indexes[parts[0]] == nil {
		return nil, name, false
	}
	return s.indexes[parts[0]], cache.NewObjectName(parts[1], parts[2]), true
}

// readSecret returns the current secret of a source's webhook, or nil if there is none. A Secret that cannot be read is logged
// and not returned as an error, because the error would tell the caller that the source exists.
func (s *sourceWebhooks) readSecret(ctx context.Context, index *sourceIndex, name cache.ObjectName) ([]byte, error) {
	ref, err := index.secretOf(ctx, name)
	if ref.Name == "" {
		return nil, err
	}
	secret, _ := s.reads.do(ctx, name.Namespace+"/"+ref.Name, func(ctx context.Context) (*corev1.Secret, error) {
		secret, err := s.secrets.Secrets(name.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			klog.ErrorS(err, "Rejecting the calls for a source, because its webhook Secret cannot be read",
				"resource", index.resource, "source", name.String(), "secret", ref.Name)
			return nil, err
		}
		return secret, nil
	})
	if secret == nil {
		return nil, nil
	}
	return text.TrimSecret(secret.Data[ref.Key]), nil
}

// recordCall returns after a change of status.webhook.lastCallAt that began after the call arrived.
func (s *sourceWebhooks) recordCall(ctx context.Context, resource string, name cache.ObjectName) error {
	_, err := s.writes.do(ctx, resource+"/"+name.String(), func(ctx context.Context) (struct{}, error) {
		type status struct {
			Webhook source.WebhookStatus `json:"webhook"`
		}
		patch, err := json.Marshal(map[string]status{"status": {source.WebhookStatus{LastCallAt: new(metav1.NowMicro())}}})
		if err == nil {
			err = s.api.Patch(types.MergePatchType).Namespace(name.Namespace).Resource(resource).Name(name.Name).SubResource("webhook").Body(patch).Do(ctx).Error()
		}
		return struct{}{}, err
	})
	switch {
	case apierrors.IsNotFound(err):
		return errNotAuthenticated
	case err != nil:
		return fmt.Errorf("recording a call for %s %s: %w", resource, name, err)
	}
	return nil
}
