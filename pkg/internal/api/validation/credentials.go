package validation

import (
	"net/url"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
)

const maxAudienceLength = 512

// usualHostAudiences are the audiences that most clusters accept. They only give the user an early error. The controllers ask the
// host cluster for its real audiences before they request a token.
var usualHostAudiences = []string{"https://kubernetes.default.svc", "https://kubernetes.default.svc.cluster.local"}

func requiredName(name string, fldPath *field.Path) field.ErrorList {
	return append(required(name, fldPath), optionalName(name, fldPath, apivalidation.NameIsDNSSubdomain)...)
}

func validateServiceAccountToken(auth *core.ServiceAccountTokenAuth, fldPath *field.Path) field.ErrorList {
	audiencePath := fldPath.Child("audience")
	errs := slices.Concat(
		requiredName(auth.ServiceAccountName, fldPath.Child("serviceAccountName")),
		required(auth.Audience, audiencePath),
		maxLength(auth.Audience, maxAudienceLength, audiencePath))
	if slices.Contains(usualHostAudiences, auth.Audience) {
		errs = append(errs, field.Invalid(audiencePath, auth.Audience,
			"may not be an audience of the cluster that convoy runs in; use a value that only the target cluster accepts"))
	}
	return errs
}

// validateGitHubApp validates a repository's GitHub App, if it has one. repository is nil if spec.url is invalid.
func validateGitHubApp(app *source.GitHubAppAuth, repository *url.URL, namespace string) field.ErrorList {
	if app == nil {
		return nil
	}
	fldPath := specPath.Child("auth", "githubApp")
	errs := validateGitHubAPI(app.BaseURL, repository, fldPath.Child("baseURL"))
	if app.AppID < 1 {
		errs = append(errs, field.Invalid(fldPath.Child("appID"), app.AppID, "must be the positive number that GitHub shows as the App ID"))
	}
	if app.InstallationID < 1 {
		errs = append(errs, field.Invalid(fldPath.Child("installationID"), app.InstallationID, "must be the positive number at the end of the installation's URL"))
	}
	switch {
	case app.PrivateKeyRef != nil && app.PrivateKey != nil:
		return append(errs, field.Forbidden(fldPath.Child("privateKey"), "is another name for privateKeyRef; set only one of them"))
	case app.PrivateKeyRef != nil:
		return append(errs, sourceKeyReference(*app.PrivateKeyRef, namespace, fldPath.Child("privateKeyRef"))...)
	case app.PrivateKey != nil:
		return append(errs, sourceKeyReference(*app.PrivateKey, namespace, fldPath.Child("privateKey"))...)
	default:
		return append(errs, field.Required(fldPath.Child("privateKeyRef"), ""))
	}
}

func validateGitHubAPI(baseURL string, repository *url.URL, fldPath *field.Path) field.ErrorList {
	if baseURL == "" {
		// Otherwise another server would receive a token for github.com.
		if repository != nil && !identity.IsGitHubDotCom(repository) {
			return field.ErrorList{field.Required(fldPath, "must be set for a repository that is not on github.com, for example to https://HOST/api/v3")}
		}
		return nil
	}
	parsed, err := url.Parse(baseURL)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.User != nil || strings.ContainsAny(baseURL, "?#"):
		return field.ErrorList{field.Invalid(fldPath, field.OmitValueType{}, "must be a URL such as https://HOST/api/v3, with no user, password, query or fragment")}
	case parsed.Scheme == "http" && repository != nil && repository.Scheme != "http":
		return field.ErrorList{field.Invalid(fldPath, baseURL, "may use http only if spec.url does")}
	}
	return nil
}

// validateRegistryPlugin rejects the settings with which a plugin's credentials could reach a server that the administrator has
// not allowed. Unlike the credentials in a Secret, they do not belong to the user who writes the source.
func validateRegistryPlugin(access identity.Access, location *url.URL) field.ErrorList {
	if access.Auth.Plugin == nil {
		return nil
	}
	errs := requiredName(access.Auth.Plugin.Name, specPath.Child("auth", "plugin", "name"))
	if location != nil && location.Scheme == "http" {
		errs = append(errs, field.Invalid(specPath.Child("url"), field.OmitValueType{}, "must use https when auth.type is plugin"))
	}
	forbid := func(isSet bool, fldPath *field.Path) {
		if isSet {
			errs = append(errs, field.Forbidden(fldPath, "may not be true when auth.type is plugin"))
		}
	}
	forbid(access.TLS.InsecureSkipVerify, specPath.Child("tls", "insecureSkipVerify"))
	forbid(access.PlainHTTP, specPath.Child("plainHTTP"))
	forbid(access.PassCredentials, specPath.Child("passCredentials"))
	return errs
}
