package validation

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// repositoryName is the grammar of a name in an OCI registry.
var repositoryName = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*$`)

// ValidateGitRepository checks a GitRepository's spec.
func ValidateGitRepository(repository *source.GitRepository) field.ErrorList {
	spec := &repository.Spec
	parsed, errs := validateURL(spec.URL, "must be an http, https or ssh URL, or user@host:path", "http", "https", "ssh")
	switch isSSH := parsed != nil && parsed.Scheme == "ssh"; {
	case isSSH && spec.Auth.Type != source.AuthSSHKey:
		errs = append(errs, field.Invalid(specPath.Child("auth", "type"), spec.Auth.Type, "must be sshKey, as the URL is an SSH address"))
	case !isSSH && parsed != nil && spec.Auth.Type == source.AuthSSHKey:
		errs = append(errs, field.Invalid(specPath.Child("auth", "type"), spec.Auth.Type, "needs an SSH address as the URL"))
	}
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, repository.Namespace),
		validateAuth(&spec.Auth, repository.Namespace, source.AuthSSHKey),
	)
}

// ValidateHelmRegistry checks a HelmRegistry's spec.
func ValidateHelmRegistry(registry *source.HelmRegistry) field.ErrorList {
	spec := &registry.Spec
	_, errs := validateURL(spec.URL, "must be an http or https URL; an oci URL takes an OCIRegistry", "http", "https")
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, registry.Namespace),
		validateAuth(&spec.Auth, registry.Namespace),
	)
}

// ValidateOCIRegistry checks an OCIRegistry's spec.
func ValidateOCIRegistry(registry *source.OCIRegistry) field.ErrorList {
	spec := &registry.Spec
	const form = "must be oci://host or oci://host/prefix, in lower case, with no credentials and no tag"
	parsed, errs := validateURL(spec.URL, form, "oci")
	if parsed != nil {
		if prefix := strings.Trim(parsed.Path, "/"); parsed.User != nil || parsed.RawQuery != "" || prefix != "" && !repositoryName.MatchString(prefix) {
			errs = append(errs, field.Invalid(specPath.Child("url"), field.OmitValueType{}, form))
		}
	}
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, registry.Namespace),
		validateAuth(&spec.Auth, registry.Namespace, source.AuthDockerConfig),
		optionalOneOf(spec.DefaultContentType, specPath.Child("defaultContentType"),
			source.ContentHelm, source.ContentManifests, source.ContentKustomize, source.ContentJsonnet),
	)
}

// validateURL never repeats the URL, which may hold a password.
func validateURL(text, form string, schemes ...string) (*url.URL, field.ErrorList) {
	if text == "" {
		return nil, required(text, specPath.Child("url"))
	}
	parsed, err := address.Parse(text)
	if err != nil || !slices.Contains(schemes, parsed.Scheme) {
		return nil, field.ErrorList{field.Invalid(specPath.Child("url"), field.OmitValueType{}, form)}
	}
	return parsed, nil
}

func validateIntervals(interval, least *metav1.Duration) field.ErrorList {
	errs := positive(interval, specPath.Child("interval"))
	if least != nil && least.Duration < 0 {
		errs = append(errs, field.Invalid(specPath.Child("minSyncInterval"), least.Duration.String(), "may not be negative"))
	}
	return errs
}

func validateTLS(tls source.TLS, namespace string) field.ErrorList {
	if tls.CAPublicCertRef == nil {
		return nil
	}
	return keyReference(*tls.CAPublicCertRef, namespace, specPath.Child("tls", "caPublicCertRef"))
}

// validateAuth allows the types that every source has, and those of its kind.
func validateAuth(auth *source.Auth, namespace string, ofKind ...source.AuthType) field.ErrorList {
	at := specPath.Child("auth")
	errs := slices.Concat(
		optionalOneOf(auth.Type, at.Child("type"), append([]source.AuthType{source.AuthNone, source.AuthBasic, source.AuthToken}, ofKind...)...),
		block(auth.Basic != nil, at.Child("basic"), auth.Type, source.AuthBasic),
		block(auth.Token != nil, at.Child("token"), auth.Type, source.AuthToken),
		block(auth.SSHKey != nil, at.Child("sshKey"), auth.Type, source.AuthSSHKey),
		block(auth.DockerConfig != nil, at.Child("dockerConfig"), auth.Type, source.AuthDockerConfig),
	)
	if basic := auth.Basic; basic != nil {
		errs = append(errs, required(basic.Username, at.Child("basic", "username"))...)
		errs = append(errs, keyReference(basic.PasswordRef, namespace, at.Child("basic", "passwordRef"))...)
	}
	if token := auth.Token; token != nil {
		errs = append(errs, keyReference(token.TokenRef, namespace, at.Child("token", "tokenRef"))...)
	}
	if ssh := auth.SSHKey; ssh != nil {
		errs = append(errs, keyReference(ssh.SSHKeyRef, namespace, at.Child("sshKey", "sshKeyRef"))...)
		errs = append(errs, keyReference(ssh.KnownHostsRef, namespace, at.Child("sshKey", "knownHostsRef"))...)
	}
	if docker := auth.DockerConfig; docker != nil {
		errs = append(errs, keyReference(docker.SecretRef, namespace, at.Child("dockerConfig", "secretRef"))...)
	}
	return errs
}

func keyReference(ref source.KeyReference, namespace string, at *field.Path) field.ErrorList {
	return append(reference(ref.Name, ref.Namespace, namespace, at), required(ref.Key, at.Child("key"))...)
}
