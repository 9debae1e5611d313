package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// webhookSecret returns the secret that requests to a webhook must be authenticated with, or nil if the webhook accepts
// unauthenticated requests. The fallback is used if the webhook has no secret of its own.
func (r *receiver) webhookSecret(ctx context.Context, namespace string, webhook *pullup.WebhookSpec, fallback string) ([]byte, error) {
	ref, hasOwn := identity.SecretOfWebhook(webhook)
	switch {
	case hasOwn:
	case fallback != "":
		return []byte(fallback), nil
	case webhook.AllowUnauthenticated || r.allowUnauthenticated:
		return nil, nil
	default:
		return nil, httpError{http.StatusForbidden, "The webhook has no secret; set spec.secretToken or spec.allowUnauthenticated"}
	}
	secret, err := r.secrets.Secrets(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, httpError{http.StatusForbidden, "Secret not found"}
	case apierrors.IsForbidden(err):
		return nil, httpError{http.StatusForbidden, "convoy-webhook does not have permission to get the webhook's Secret"}
	case err != nil:
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, ref.Name, err)
	}
	// An empty secret would match a request that sends no secret.
	value := text.TrimSecret(secret.Data[ref.Key])
	if len(value) == 0 {
		return nil, httpError{http.StatusForbidden, "The key in the webhook's Secret is missing or empty"}
	}
	return value, nil
}

// tokenMatches reports whether the given token equals the secret. It compares digests in constant time, so that timing reveals
// neither the content nor the length of the secret.
func tokenMatches(given string, secret []byte) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256(secret)
	return hmac.Equal(a[:], b[:])
}

func signatureMatches(header http.Header, body, secret []byte) bool {
	mac := hmac.New(sha256.New, secret)
	mac.Write(body)
	return len(secret) > 0 && hmac.Equal([]byte(header.Get("X-Hub-Signature-256")), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}
