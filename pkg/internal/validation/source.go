package validation

import (
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// ValidateGitRepository checks a GitRepository's spec.
func ValidateGitRepository(repository *source.GitRepository) field.ErrorList {
	spec := &repository.Spec
	errs := slices.Concat(
		validateGitURL(spec.URL, specPath.Child("url")),
		positive(spec.Interval, specPath.Child("interval")),
		validateAuth(&spec.Auth, repository.Namespace, specPath.Child("auth")),
	)
	if least := spec.MinSyncInterval; least != nil && least.Duration < 0 {
		errs = append(errs, field.Invalid(specPath.Child("minSyncInterval"), least.Duration.String(), "may not be negative"))
	}
	if ca := spec.TLS.CAPublicCertRef; ca != nil {
		errs = append(errs, keyReference(*ca, repository.Namespace, specPath.Child("tls", "caPublicCertRef"))...)
	}
	return errs
}

// validateGitURL never repeats the URL, which may hold a password.
func validateGitURL(address string, at *field.Path) field.ErrorList {
	if address == "" {
		return required(address, at)
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, "must be an http or https URL")}
	}
	return nil
}

func validateAuth(auth *source.Auth, namespace string, at *field.Path) field.ErrorList {
	errs := slices.Concat(
		optionalOneOf(auth.Type, at.Child("type"), source.AuthNone, source.AuthBasic, source.AuthToken),
		block(auth.Basic != nil, at.Child("basic"), auth.Type, source.AuthBasic),
		block(auth.Token != nil, at.Child("token"), auth.Type, source.AuthToken),
	)
	if basic := auth.Basic; basic != nil {
		errs = append(errs, required(basic.Username, at.Child("basic", "username"))...)
		errs = append(errs, keyReference(basic.PasswordRef, namespace, at.Child("basic", "passwordRef"))...)
	}
	if token := auth.Token; token != nil {
		errs = append(errs, keyReference(token.TokenRef, namespace, at.Child("token", "tokenRef"))...)
	}
	return errs
}

func keyReference(ref source.KeyReference, namespace string, at *field.Path) field.ErrorList {
	return append(reference(ref.Name, ref.Namespace, namespace, at), required(ref.Key, at.Child("key"))...)
}
