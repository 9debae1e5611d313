package validation

import (
	"crypto/x509"
	"slices"

	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/notification"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

const (
	maxNotifierIf       = 4 << 10
	maxNotifierTemplate = 16 << 10
	maxContextPrefix    = 63
)

// ValidateNotifier validates a Notifier, except for its metadata and status.
func ValidateNotifier(notifier *extensions.Notifier) field.ErrorList {
	return notifierValidator{notifier.Namespace}.validate(&notifier.Spec)
}

// ValidateGlobalNotifier validates a GlobalNotifier, except for its metadata and status.
func ValidateGlobalNotifier(notifier *extensions.GlobalNotifier) field.ErrorList {
	selector, fldPath := notifier.Spec.NamespaceSelector, specPath.Child("namespaceSelector")
	errs := metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, fldPath)
	if selector == nil {
		errs = append(errs, field.Required(fldPath, "use {} to select all namespaces"))
	}
	return append(errs, notifierValidator{}.validate(&notifier.Spec.NotifierSpec)...)
}

// WarningsForNotifier returns warnings about the fields of a spec that have no effect.
func WarningsForNotifier(spec *extensions.NotifierSpec) (warnings []string) {
	notifier := notification.Notifier{Spec: spec}
	if notifier.GitServer() == nil {
		if spec.FleetSelector != nil && !notifier.WantsFleets() {
			warnings = append(warnings, "spec.fleetSelector has no effect, because spec.events lists no event of Fleets; add one, such as FleetHalted")
		}
		if spec.ReleaseSelector != nil && !notifier.WantsReleases() {
			warnings = append(warnings, "spec.releaseSelector has no effect, because spec.events lists only events of Fleets; use spec.fleetSelector")
		}
		return warnings
	}
	if spec.FleetSelector != nil {
		warnings = append(warnings, "spec.fleetSelector is ignored, because only Releases have commit statuses")
	}
	if len(spec.Events) > 0 {
		warnings = append(warnings, "spec.events is ignored, because a commit status has to follow every change")
	}
	if spec.IncludeLogs {
		warnings = append(warnings, "spec.includeLogs is ignored, because a commit status has no room for logs")
	}
	return warnings
}

type notifierValidator struct {
	// namespace is empty for a GlobalNotifier.
	namespace string
}

func (v notifierValidator) validate(spec *extensions.NotifierSpec) field.ErrorList {
	errs := slices.Concat(
		metavalidation.ValidateLabelSelector(spec.ReleaseSelector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("releaseSelector")),
		metavalidation.ValidateLabelSelector(spec.FleetSelector, metavalidation.LabelSelectorValidationOptions{}, specPath.Child("fleetSelector")),
		oneOf(spec.Type, specPath.Child("type"), extensions.NotifierSlack, extensions.NotifierTeams, extensions.NotifierWebhook,
			extensions.NotifierGitHub, extensions.NotifierGitLab, extensions.NotifierGitea),
		validateProgram(spec.If, maxNotifierIf, specPath.Child("if"), notification.CheckIf),
		validateProgram(spec.Template, maxNotifierTemplate, specPath.Child("template"), notification.CheckTemplate),
		v.chat(spec.Slack, spec.Type, extensions.NotifierSlack),
		v.chat(spec.Teams, spec.Type, extensions.NotifierTeams),
		v.webhook(spec.Webhook, spec.Type),
		v.gitServer(spec.Github, spec.Type, extensions.NotifierGitHub),
		v.gitServer(spec.Gitlab, spec.Type, extensions.NotifierGitLab),
		v.gitServer(spec.Gitea, spec.Type, extensions.NotifierGitea),
	)
	for i, event := range spec.Events {
		fldPath := specPath.Child("events").Index(i)
		if errs = append(errs, oneOf(event, fldPath, notification.Events...)...); slices.Contains(spec.Events[:i], event) {
			errs = append(errs, field.Duplicate(fldPath, event))
		}
	}
	if spec.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(text.WithoutBOM(spec.CABundle))) {
		errs = append(errs, field.Invalid(specPath.Child("caBundle"), field.OmitValueType{}, "must contain a PEM certificate"))
	}
	return errs
}

// validateProgram validates an optional expression or template.
func validateProgram(program string, limit int, fldPath *field.Path, check func(string) error) field.ErrorList {
	if program == "" || len(program) > limit {
		return maxLength(program, limit, fldPath)
	}
	if err := check(program); err != nil {
		return field.ErrorList{field.Invalid(fldPath, field.OmitValueType{}, err.Error())}
	}
	return nil
}

func (v notifierValidator) chat(chat *extensions.ChatReceiver, specType, own extensions.NotifierType) field.ErrorList {
	fldPath := specPath.Child(string(own))
	if chat == nil || specType != own {
		return unionMember(chat != nil, fldPath, specType, own)
	}
	return v.secretKey(&chat.URLRef, fldPath.Child("urlRef"))
}

func (v notifierValidator) webhook(webhook *extensions.WebhookReceiver, specType extensions.NotifierType) field.ErrorList {
	fldPath := specPath.Child("webhook")
	if webhook == nil || specType != extensions.NotifierWebhook {
		return unionMember(webhook != nil, fldPath, specType, extensions.NotifierWebhook)
	}
	return slices.Concat(
		exactlyOne(webhook.URL != "", webhook.URLRef != nil, fldPath, "url", "urlRef"),
		receiverURL(webhook.URL, fldPath.Child("url")),
		v.secretKey(webhook.URLRef, fldPath.Child("urlRef")),
		v.secretKey(webhook.SecretRef, fldPath.Child("secretRef")),
	)
}

func (v notifierValidator) gitServer(server *extensions.CommitStatusReceiver, specType, own extensions.NotifierType) field.ErrorList {
	fldPath := specPath.Child(string(own))
	if server == nil || specType != own {
		return unionMember(server != nil, fldPath, specType, own)
	}
	errs := slices.Concat(
		receiverURL(server.URL, fldPath.Child("url")),
		v.secretKey(server.TokenRef, fldPath.Child("tokenRef")),
		maxLength(server.ContextPrefix, maxContextPrefix, fldPath.Child("contextPrefix")),
	)
	if own == extensions.NotifierGitea {
		errs = append(errs, required(server.URL, fldPath.Child("url"))...)
	}
	for i, host := range server.SourceHosts {
		if err := new(address.Hosts).Set(host); err != nil || host == "" {
			errs = append(errs, field.Invalid(fldPath.Child("sourceHosts").Index(i), host, "must have the form host, *.domain or host:port"))
		}
	}
	switch app, appPath := server.App, fldPath.Child("app"); {
	case app == nil && server.TokenRef == nil:
		errs = append(errs, field.Required(fldPath.Child("tokenRef"), ""))
	case app == nil:
	case own != extensions.NotifierGitHub:
		errs = append(errs, field.Forbidden(appPath, "may be set only when type is github"))
	default:
		errs = slices.Concat(errs, exactlyOne(server.TokenRef != nil, true, fldPath, "tokenRef", "app"), v.secretKey(&app.PrivateKeyRef, appPath.Child("privateKeyRef")))
		if app.AppID <= 0 {
			errs = append(errs, field.Invalid(appPath.Child("appID"), app.AppID, "must be positive"))
		}
		if app.InstallationID <= 0 {
			errs = append(errs, field.Invalid(appPath.Child("installationID"), app.InstallationID, "must be positive"))
		}
	}
	return errs
}

func exactlyOne(hasFirst, hasSecond bool, fldPath *field.Path, first, second string) field.ErrorList {
	switch {
	case !hasFirst && !hasSecond:
		return field.ErrorList{field.Required(fldPath.Child(first), "set either "+first+" or "+second)}
	case hasFirst && hasSecond:
		return field.ErrorList{field.Forbidden(fldPath.Child(second), "may not be set together with "+first)}
	}
	return nil
}

// receiverURL validates an optional URL. The error never includes the URL, which may contain a password.
func receiverURL(url string, fldPath *field.Path) field.ErrorList {
	if url == "" {
		return nil
	}
	if parsed, err := address.Parse(url); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.User != nil {
		return field.ErrorList{field.Invalid(fldPath, field.OmitValueType{}, "must be an http or https URL without a user name or a password")}
	}
	return nil
}

func (v notifierValidator) secretKey(ref *extensions.SecretKeyReference, fldPath *field.Path) field.ErrorList {
	if ref == nil {
		return nil
	}
	errs := required(ref.Key, fldPath.Child("key"))
	if v.namespace != "" {
		return append(errs, localReference(ref.Name, ref.Namespace, v.namespace, fldPath)...)
	}
	return slices.Concat(errs, localReference(ref.Name, "", "", fldPath),
		required(ref.Namespace, fldPath.Child("namespace")), optionalNamespace(ref.Namespace, fldPath.Child("namespace")))
}

// ValidateNotificationQueue validates a NotificationQueue.
func ValidateNotificationQueue(queue *extensions.NotificationQueue) field.ErrorList {
	if uid := queue.Spec.Subject.UID; string(uid) != queue.Name {
		return field.ErrorList{field.Invalid(specPath.Child("subject", "uid"), uid, "must be the name of the queue")}
	}
	return nil
}
