package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

var errSignature = httpError{http.StatusBadRequest, "Invalid signature in X-Hub-Signature-256"}

// gitHubEventTypes are the values that GitHub sends in the header X-GitHub-Event.
var gitHubEventTypes = strings.Fields(`
	branch_protection_configuration branch_protection_rule check_run check_suite code_scanning_alert commit_comment content_reference create
	custom_property custom_property_values delete dependabot_alert deploy_key deployment deployment_protection_rule deployment_review
	deployment_status discussion discussion_comment fork github_app_authorization gollum installation installation_repositories
	installation_target issue_comment issue_dependencies issues label marketplace_purchase member membership merge_group meta milestone org_block
	organization package page_build personal_access_token_request ping project project_card project_column projects_v2 projects_v2_item
	projects_v2_status_update public pull_request pull_request_review pull_request_review_comment pull_request_review_thread push
	registry_package release repository repository_advisory repository_dispatch repository_import repository_ruleset
	repository_vulnerability_alert secret_scanning_alert secret_scanning_alert_location secret_scanning_scan security_advisory
	security_and_analysis sponsorship star status sub_issues team team_add user watch workflow_dispatch workflow_job workflow_run`)

// delivery is a parsed POST to /webhooks/github.
type delivery struct {
	triggerevent.GitHubPayload
	kind    string
	payload []byte
}

func parseDelivery(header http.Header, body []byte) (*delivery, error) {
	d := &delivery{kind: header.Get("X-GitHub-Event"), payload: body}
	switch media, _, _ := mime.ParseMediaType(header.Get("Content-Type")); media {
	case "application/json":
	case "application/x-www-form-urlencoded":
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return nil, httpError{http.StatusBadRequest, "Invalid form"}
		}
		d.payload = []byte(form.Get("payload"))
	default:
		return nil, httpError{http.StatusBadRequest, `Content type must be "application/json" or "application/x-www-form-urlencoded"`}
	}
	if !slices.Contains(gitHubEventTypes, d.kind) {
		return nil, httpError{http.StatusBadRequest, "Unknown event type in X-GitHub-Event"}
	}
	d.payload = text.WithoutBOM(d.payload)
	err := json.Unmarshal(d.payload, &d.GitHubPayload)
	// Event types other than push and pull_request use some of the same keys with different JSON types. That is not an error,
	// because only the repository is read from those events.
	if _, isTypeError := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!isTypeError || d.kind == triggerevent.KindPush || d.kind == triggerevent.KindPullRequest) {
		return nil, errInvalidJSON
	}
	return d, nil
}

// recipient is a GitHubWebhook that may receive a delivery. The field signed is false if the webhook has no secret and accepts
// unauthenticated requests.
type recipient struct {
	*pullup.GitHubWebhook
	signed bool
}

func (r *receiver) handleGitHub(ctx context.Context, header http.Header, body []byte) (all []pullup.Outcome, err error) {
	d, err := parseDelivery(header, body)
	if err != nil {
		return nil, err
	}
	recipients, err := r.findRecipients(ctx, d, func(secret []byte) bool { return signatureMatches(header, body, secret) })
	if err != nil {
		return nil, err
	}
	for _, webhook := range recipients {
		outcomes, err := r.deliver(ctx, d, webhook)
		if all = append(all, outcomes...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// findRecipients returns the GitHubWebhooks, in all namespaces, that list the delivery's repository and accept its signature. It
// skips a webhook whose secret does not match, because GitHub sends an event separately for each secret. If every webhook for the
// repository is skipped, it returns an error.
func (r *receiver) findRecipients(ctx context.Context, d *delivery, isSignedWith func(secret []byte) bool) (found []recipient, _ error) {
	list, err := r.api.GitHubWebhooks(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var httpErr error
	for _, webhook := range list.Items {
		if d.RepositoryEntry(&webhook.Spec) == nil {
			continue
		}
		secret, err := r.webhookSecret(ctx, webhook.Namespace, &webhook.Spec.WebhookSpec, r.gitHubSecret)
		switch _, isHTTPError := errors.AsType[httpError](err); {
		case isHTTPError:
			httpErr = cmp.Or(httpErr, err)
		case err != nil:
			return nil, err
		case secret != nil && !isSignedWith(secret):
			httpErr = errSignature
		default:
			found = append(found, recipient{&webhook, secret != nil})
		}
	}
	switch {
	case len(found) > 0:
		return restrictToSignedNamespaces(found), nil
	case httpErr == nil && r.gitHubSecret != "" && !isSignedWith([]byte(r.gitHubSecret)):
		return nil, errSignature
	default:
		return nil, httpErr
	}
}

// restrictToSignedNamespaces keeps a signed event within the namespaces that know its secret. Without this, any tenant could list
// the repository in an unauthenticated webhook, and then read another tenant's events or block them with an error.
func restrictToSignedNamespaces(found []recipient) []recipient {
	signedNamespaces := sets.New[string]()
	for _, webhook := range found {
		if webhook.signed {
			signedNamespaces.Insert(webhook.Namespace)
		}
	}
	return slices.DeleteFunc(found, func(webhook recipient) bool {
		return signedNamespaces.Len() > 0 && !signedNamespaces.Has(webhook.Namespace)
	})
}

func (r *receiver) deliver(ctx context.Context, d *delivery, webhook recipient) (_ []pullup.Outcome, err error) {
	var record pullup.Delivery
	if d.kind == triggerevent.KindPush && webhook.signed {
		record.Push = &pullup.Push{Repository: d.Repository.FullName, URL: text.Truncate(address.WithoutCredentials(d.Repository.CloneURL))}
	}
	action, fires := d.Decide(d.kind, &webhook.Spec)
	if (fires || record.Push != nil) && !r.webhookLimiter.allow(string(webhook.UID)) {
		return nil, errRateLimited
	}
	if fires {
		if err = triggerevent.Validate(nil, d.payload); err != nil {
			return nil, err
		}
		record.Outcomes, err = r.fire(ctx, webhook, webhook.Spec.WebhookSpec, incomingEvent{
			defaultAction: action, data: d.payload, isPush: d.kind == triggerevent.KindPush, position: d.Position(d.kind),
		})
	}
	recordErr := recordDelivery(ctx, r, r.api.GitHubWebhooks(webhook.Namespace), webhook.GitHubWebhook,
		func(webhook *pullup.GitHubWebhook) *pullup.WebhookStatus { return &webhook.Status }, record)
	// The webhook's status is the only place where a push is stored, so a failure to record it must fail the request.
	if err == nil && record.Push != nil {
		err = recordErr
	}
	return record.Outcomes, err
}
