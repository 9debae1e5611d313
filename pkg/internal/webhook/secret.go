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

// secretOf returns the secret that a webhook's callers must know, or nil if anyone may call it.
func (r *receiver) secretOf(ctx context.Context, namespace string, webhook *pullup.WebhookSpec, fallback string) ([]byte, error) {
	ref, hasOwn := identity.SecretOfWebhook(webhook)
	switch {
	case hasOwn:
	case fallback != "":
		return []byte(fallback), nil
	case webhook.AllowUnauthenticated || r.allowUnauthenticated:
		return nil, nil
	default:
		return nil, refusal{http.StatusForbidden, "The webhook has no secret, and does not say allowUnauthenticated"}
	}
	secret, err := r.secrets.Secrets(namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, refusal{http.StatusForbidden, "Secret not found"}
	case apierrors.IsForbidden(err):
		return nil, refusal{http.StatusForbidden, "The receiver may not read the webhook's Secret"}
	case err != nil:
		return nil, fmt.Errorf("reading Secret %s/%s: %w", namespace, ref.Name, err)
	}
	// An empty secret would match a call that sends none.
	value := text.AsTyped(secret.Data[ref.Key])
	if len(value) == 0 {
		return nil, refusal{http.StatusForbidden, "The Secret has nothing under the key"}
	}
	return value, nil
}

// isToken compares digests, so that the time tells nothing of the secret's length either.
func isToken(given string, secret []byte) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256(secret)
	return hmac.Equal(a[:], b[:])
}

func isSigned(header http.Header, body, secret []byte) bool {
	mac := hmac.New(sha256.New, secret)
	mac.Write(body)
	return len(secret) > 0 && hmac.Equal([]byte(header.Get("X-Hub-Signature-256")), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}
