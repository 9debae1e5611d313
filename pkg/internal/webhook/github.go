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

var errSignature = refusal{http.StatusBadRequest, "Invalid signature in X-Hub-Signature-256"}

// gitHubKinds are the events that GitHub sends.
var gitHubKinds = strings.Fields(`
	branch_protection_configuration branch_protection_rule check_run check_suite code_scanning_alert commit_comment content_reference create
	custom_property custom_property_values delete dependabot_alert deploy_key deployment deployment_protection_rule deployment_review
	deployment_status discussion discussion_comment fork github_app_authorization gollum installation installation_repositories
	installation_target issue_comment issue_dependencies issues label marketplace_purchase member membership merge_group meta milestone org_block
	organization package page_build personal_access_token_request ping project project_card project_column projects_v2 projects_v2_item
	projects_v2_status_update public pull_request pull_request_review pull_request_review_comment pull_request_review_thread push
	registry_package release repository repository_advisory repository_dispatch repository_import repository_ruleset
	repository_vulnerability_alert secret_scanning_alert secret_scanning_alert_location secret_scanning_scan security_advisory
	security_and_analysis sponsorship star status sub_issues team team_add user watch workflow_dispatch workflow_job workflow_run`)

// delivery is a POST to /webhooks/github.
type delivery struct {
	triggerevent.GitHub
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
			return nil, refusal{http.StatusBadRequest, "Invalid form"}
		}
		d.payload = []byte(form.Get("payload"))
	default:
		return nil, refusal{http.StatusBadRequest, `Content type must be "application/json" or "application/x-www-form-urlencoded"`}
	}
	if !slices.Contains(gitHubKinds, d.kind) {
		return nil, refusal{http.StatusBadRequest, "Unknown event type in X-GitHub-Event"}
	}
	d.payload = text.WithoutBOM(d.payload)
	err := json.Unmarshal(d.payload, &d.GitHub)
	// Other kinds give some of the same keys other types, and only their repository matters.
	if _, isOfType := errors.AsType[*json.UnmarshalTypeError](err); err != nil && (!isOfType || d.kind == triggerevent.KindPush || d.kind == triggerevent.KindPullRequest) {
		return nil, errInvalidJSON
	}
	return d, nil
}

// addressee is a webhook that a delivery has been authenticated for.
type addressee struct {
	*pullup.GitHubWebhook
	signed bool
}

func (r *receiver) handleGitHub(ctx context.Context, header http.Header, body []byte) (all []pullup.Outcome, err error) {
	d, err := parseDelivery(header, body)
	if err != nil {
		return nil, err
	}
	addressees, err := r.addresseesOf(ctx, d, func(secret []byte) bool { return isSigned(header, body, secret) })
	if err != nil {
		return nil, err
	}
	for _, webhook := range addressees {
		outcomes, err := r.deliver(ctx, d, webhook)
		if all = append(all, outcomes...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// addresseesOf passes over a webhook whose secret did not sign: GitHub sends an event once for each secret.
// It is an error if that leaves none.
func (r *receiver) addresseesOf(ctx context.Context, d *delivery, isSignedWith func(secret []byte) bool) (found []addressee, _ error) {
	list, err := r.api.GitHubWebhooks(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var refused error
	for _, webhook := range list.Items {
		if d.Entry(&webhook.Spec) == nil {
			continue
		}
		secret, err := r.secretOf(ctx, webhook.Namespace, &webhook.Spec.WebhookSpec, r.gitHubSecret)
		switch _, isRefusal := errors.AsType[refusal](err); {
		case isRefusal:
			refused = cmp.Or(refused, err)
		case err != nil:
			return nil, err
		case secret != nil && !isSignedWith(secret):
			refused = errSignature
		default:
			found = append(found, addressee{&webhook, secret != nil})
		}
	}
	switch {
	case len(found) > 0:
		return withoutEavesdroppers(found), nil
	case refused == nil && r.gitHubSecret != "" && !isSignedWith([]byte(r.gitHubSecret)):
		return nil, errSignature
	default:
		return nil, refused
	}
}

// withoutEavesdroppers keeps a signed event in the namespaces that know its secret. Else any tenant could read another's
// events, or stop them with an error, by listing the repository in a webhook that is open.
func withoutEavesdroppers(found []addressee) []addressee {
	knowing := sets.New[string]()
	for _, webhook := range found {
		if webhook.signed {
			knowing.Insert(webhook.Namespace)
		}
	}
	return slices.DeleteFunc(found, func(webhook addressee) bool { return knowing.Len() > 0 && !knowing.Has(webhook.Namespace) })
}

func (r *receiver) deliver(ctx context.Context, d *delivery, webhook addressee) (_ []pullup.Outcome, err error) {
	var noted pullup.Delivery
	if d.kind == triggerevent.KindPush && webhook.signed {
		noted.Push = &pullup.Push{Repository: d.Repository.FullName, URL: text.Clip(address.Public(d.Repository.CloneURL))}
	}
	action, fires := d.Decide(d.kind, &webhook.Spec)
	if (fires || noted.Push != nil) && !r.webhooks.allow(string(webhook.UID)) {
		return nil, errTooMany
	}
	if fires {
		if err = triggerevent.Validate(nil, d.payload); err != nil {
			return nil, err
		}
		noted.Outcomes, err = r.fire(ctx, webhook, webhook.Spec.WebhookSpec, action, d.payload)
	}
	noteErr := note(ctx, r, r.api.GitHubWebhooks(webhook.Namespace), webhook.GitHubWebhook,
		func(webhook *pullup.GitHubWebhook) *pullup.WebhookStatus { return &webhook.Status }, noted)
	// A push is stored nowhere else.
	if err == nil && noted.Push != nil {
		err = noteErr
	}
	return noted.Outcomes, err
}
