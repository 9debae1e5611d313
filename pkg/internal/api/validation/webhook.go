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

// ValidateHTTPWebhook validates an HTTPWebhook's spec, and checks that its templates can be parsed.
func ValidateHTTPWebhook(webhook *pullup.HTTPWebhook) field.ErrorList {
	return validateWebhook(&webhook.Spec.WebhookSpec)
}

// WarningsForHTTPWebhook returns a warning if the webhook's schema is invalid.
func WarningsForHTTPWebhook(webhook *pullup.HTTPWebhook) []string {
	return schemaWarnings(webhook.Spec.Schema)
}

// ValidateGitHubWebhook validates a GitHubWebhook's spec, and checks that its templates can be parsed.
func ValidateGitHubWebhook(webhook *pullup.GitHubWebhook) field.ErrorList {
	errs := validateWebhook(&webhook.Spec.WebhookSpec)
	if webhook.Spec.Repositories == nil {
		errs = append(errs, field.Required(specPath.Child("repositories"), ""))
	}
	for i, repository := range webhook.Spec.Repositories {
		fldPath := specPath.Child("repositories").Index(i)
		errs = append(errs, required(repository.Name, fldPath.Child("name"))...)
		if repository.PullRequest != nil {
			for j, name := range repository.PullRequest.Types {
				errs = append(errs, oneOf(name, fldPath.Child("pullRequest", "types").Index(j), triggerevent.PullRequestTypes...)...)
			}
		}
	}
	return errs
}

// WarningsForGitHubWebhook returns a warning for each invalid regular expression in the webhook's filters. These are not errors
// because Pullup accepts them, and manifests written for Pullup must be accepted too.
func WarningsForGitHubWebhook(webhook *pullup.GitHubWebhook) (warnings []string) {
	check := func(filter *pullup.Filter, fldPath *field.Path) {
		if filter == nil {
			return
		}
		for _, entry := range slices.Concat(filter.Include, filter.Exclude) {
			if _, err := triggerevent.CompileFilterEntry(entry); err != nil {
				warnings = append(warnings, text.Truncate(fmt.Sprintf("%s: %q is not a valid regular expression, so it matches nothing", fldPath, entry)))
			}
		}
	}
	for i, repository := range webhook.Spec.Repositories {
		fldPath := specPath.Child("repositories").Index(i)
		if push := repository.Push; push != nil {
			check(push.Branches, fldPath.Child("push", "branches"))
			check(push.Tags, fldPath.Child("push", "tags"))
		}
		if pull := repository.PullRequest; pull != nil {
			check(pull.Branches, fldPath.Child("pullRequest", "branches"))
			check(pull.Labels, fldPath.Child("pullRequest", "labels"))
		}
	}
	return warnings
}

func validateWebhook(spec *pullup.WebhookSpec) field.ErrorList {
	errs := expr.CheckAll(spec.Action, specPath.Child("action"))
	for i, trigger := range spec.Triggers {
		fldPath := specPath.Child("triggers").Index(i)
		errs = slices.Concat(errs,
			required(trigger.Name, fldPath.Child("name")),
			optionalName(trigger.Name, fldPath.Child("name"), apivalidation.NameIsDNSSubdomain),
			optionalNamespace(trigger.Namespace, fldPath.Child("namespace")),
			expr.CheckJSON(triggerevent.Raw(trigger.Transform), fldPath.Child("transform")))
	}
	if secret, ok := identity.SecretOfWebhook(spec); ok {
		fldPath := specPath.Child("secretToken", "secretKeyRef")
		errs = slices.Concat(errs, localReference(secret.Name, "", "", fldPath), required(secret.Key, fldPath.Child("key")))
	}
	return errs
}
