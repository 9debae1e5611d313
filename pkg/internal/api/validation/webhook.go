package validation

import (
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	"github.com/convoy-release/convoy/pkg/internal/api/triggerevent"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ValidateHTTPWebhook checks an HTTPWebhook's spec, and parses its templates.
func ValidateHTTPWebhook(webhook *pullup.HTTPWebhook) field.ErrorList {
	return validateWebhook(&webhook.Spec.WebhookSpec)
}

// WarnOfHTTPWebhook tells of a broken schema.
func WarnOfHTTPWebhook(webhook *pullup.HTTPWebhook) []string {
	return warnOfSchema(webhook.Spec.Schema)
}

// ValidateGitHubWebhook checks a GitHubWebhook's spec, and parses its templates.
func ValidateGitHubWebhook(webhook *pullup.GitHubWebhook) field.ErrorList {
	errs := validateWebhook(&webhook.Spec.WebhookSpec)
	if webhook.Spec.Repositories == nil {
		errs = append(errs, field.Required(specPath.Child("repositories"), ""))
	}
	for i, repository := range webhook.Spec.Repositories {
		at := specPath.Child("repositories").Index(i)
		errs = append(errs, required(repository.Name, at.Child("name"))...)
		if repository.PullRequest != nil {
			for j, name := range repository.PullRequest.Types {
				errs = append(errs, oneOf(name, at.Child("pullRequest", "types").Index(j), triggerevent.PullRequestTypes...)...)
			}
		}
	}
	return errs
}

// WarnOfGitHubWebhook tells of broken expressions, which Pullup stores too.
func WarnOfGitHubWebhook(webhook *pullup.GitHubWebhook) (warnings []string) {
	check := func(filter *pullup.Filter, at *field.Path) {
		if filter == nil {
			return
		}
		for _, entry := range slices.Concat(filter.Include, filter.Exclude) {
			if _, err := triggerevent.Pattern(entry); err != nil {
				warnings = append(warnings, text.Clip(fmt.Sprintf("%s: %q is no regular expression, and will match nothing", at, entry)))
			}
		}
	}
	for i, repository := range webhook.Spec.Repositories {
		at := specPath.Child("repositories").Index(i)
		if push := repository.Push; push != nil {
			check(push.Branches, at.Child("push", "branches"))
			check(push.Tags, at.Child("push", "tags"))
		}
		if pull := repository.PullRequest; pull != nil {
			check(pull.Branches, at.Child("pullRequest", "branches"))
			check(pull.Labels, at.Child("pullRequest", "labels"))
		}
	}
	return warnings
}

func validateWebhook(spec *pullup.WebhookSpec) field.ErrorList {
	errs := expr.CheckAll(spec.Action, specPath.Child("action"))
	for i, trigger := range spec.Triggers {
		at := specPath.Child("triggers").Index(i)
		errs = slices.Concat(errs,
			required(trigger.Name, at.Child("name")),
			optionalName(trigger.Name, at.Child("name"), apivalidation.NameIsDNSSubdomain),
			optionalNamespace(trigger.Namespace, at.Child("namespace")),
			expr.CheckJSON(triggerevent.Raw(trigger.Transform), at.Child("transform")))
	}
	if secret, ok := identity.SecretOfWebhook(spec); ok {
		at := specPath.Child("secretToken", "secretKeyRef")
		errs = slices.Concat(errs, reference(secret.Name, "", "", at), required(secret.Key, at.Child("key")))
	}
	return errs
}
