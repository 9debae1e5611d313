package validation

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/identity"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// repositoryName matches a valid repository name in an OCI registry.
var repositoryName = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*(/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)*$`)

// ValidateGitRepository validates a GitRepository's spec.
func ValidateGitRepository(repository *source.GitRepository) field.ErrorList {
	spec := &repository.Spec
	parsed, errs := validateURL(spec.URL, "must be an http, https or ssh URL, or user@host:path", "http", "https", "ssh")
	switch isSSH := parsed != nil && parsed.Scheme == "ssh"; {
	case isSSH && spec.Auth.Type != source.AuthSSHKey:
		errs = append(errs, field.Invalid(specPath.Child("auth", "type"), spec.Auth.Type, "must be sshKey when spec.url is an SSH address"))
	case !isSSH && parsed != nil && spec.Auth.Type == source.AuthSSHKey:
		errs = append(errs, field.Invalid(specPath.Child("auth", "type"), spec.Auth.Type, "may be used only when spec.url is an SSH address"))
	}
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, repository.Namespace),
		validateSourceWebhook(spec.Webhook, repository.Namespace),
		validateAuth(&spec.Auth, repository.Namespace, source.AuthSSHKey, source.AuthGitHubApp),
		validateGitHubApp(spec.Auth.GithubApp, parsed, repository.Namespace),
	)
}

// ValidateHelmRegistry validates a HelmRegistry's spec.
func ValidateHelmRegistry(registry *source.HelmRegistry) field.ErrorList {
	spec := &registry.Spec
	access, _ := identity.AccessOf(registry)
	parsed, errs := validateURL(spec.URL, "must be an http or https URL; for an oci URL, create an OCIRegistry instead", "http", "https")
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, registry.Namespace),
		validateSourceWebhook(spec.Webhook, registry.Namespace),
		validateAuth(&spec.Auth, registry.Namespace, source.AuthPlugin),
		validateRegistryPlugin(access, parsed),
	)
}

// ValidateOCIRegistry validates an OCIRegistry's spec.
func ValidateOCIRegistry(registry *source.OCIRegistry) field.ErrorList {
	spec := &registry.Spec
	access, _ := identity.AccessOf(registry)
	const formatMessage = "must be oci://host or oci://host/prefix, in lower case, with no credentials and no tag"
	parsed, errs := validateURL(spec.URL, formatMessage, "oci")
	if parsed != nil {
		if prefix := strings.Trim(parsed.Path, "/"); parsed.User != nil || parsed.RawQuery != "" || prefix != "" && !repositoryName.MatchString(prefix) {
			errs = append(errs, field.Invalid(specPath.Child("url"), field.OmitValueType{}, formatMessage))
		}
	}
	return slices.Concat(errs,
		validateIntervals(spec.Interval, spec.MinSyncInterval),
		validateTLS(spec.TLS, registry.Namespace),
		validateSourceWebhook(spec.Webhook, registry.Namespace),
		validateAuth(&spec.Auth, registry.Namespace, source.AuthDockerConfig, source.AuthPlugin),
		validateRegistryPlugin(access, parsed),
		optionalOneOf(spec.DefaultContentType, specPath.Child("defaultContentType"),
			source.ContentHelm, source.ContentManifests, source.ContentKustomize, source.ContentJsonnet),
	)
}

// validateURL parses a source's URL and checks its scheme. The error never includes the URL, which may contain a password.
func validateURL(text, formatMessage string, schemes ...string) (*url.URL, field.ErrorList) {
	if text == "" {
		return nil, required(text, specPath.Child("url"))
	}
	parsed, err := address.Parse(text)
	if err != nil || !slices.Contains(schemes, parsed.Scheme) {
		return nil, field.ErrorList{field.Invalid(specPath.Child("url"), field.OmitValueType{}, formatMessage)}
	}
	return parsed, nil
}

func validateIntervals(interval, minimum *metav1.Duration) field.ErrorList {
	errs := positive(interval, specPath.Child("interval"))
	if minimum != nil && minimum.Duration < 0 {
		errs = append(errs, field.Invalid(specPath.Child("minSyncInterval"), minimum.Duration.String(), "may not be negative"))
	}
	return errs
}

func validateTLS(tls source.TLS, namespace string) field.ErrorList {
	if tls.CAPublicCertRef == nil {
		return nil
	}
	return sourceKeyReference(*tls.CAPublicCertRef, namespace, specPath.Child("tls", "caPublicCertRef"))
}

func validateSourceWebhook(webhook *source.Webhook, namespace string) field.ErrorList {
	if webhook == nil {
		return nil
	}
	return sourceKeyReference(webhook.SecretRef, namespace, specPath.Child("webhook", "secretRef"))
}

// validateAuth validates a source's credentials. It allows the auth types that every kind of source supports, and extraTypes.
func validateAuth(auth *source.Auth, namespace string, extraTypes ...source.AuthType) field.ErrorList {
	fldPath := specPath.Child("auth")
	errs := slices.Concat(
		optionalOneOf(auth.Type, fldPath.Child("type"), append([]source.AuthType{source.AuthNone, source.AuthBasic, source.AuthToken}, extraTypes...)...),
		unionMember(auth.Basic != nil, fldPath.Child("basic"), auth.Type, source.AuthBasic),
		unionMember(auth.Token != nil, fldPath.Child("token"), auth.Type, source.AuthToken),
		unionMember(auth.SSHKey != nil, fldPath.Child("sshKey"), auth.Type, source.AuthSSHKey),
		unionMember(auth.DockerConfig != nil, fldPath.Child("dockerConfig"), auth.Type, source.AuthDockerConfig),
		unionMember(auth.GithubApp != nil, fldPath.Child("githubApp"), auth.Type, source.AuthGitHubApp),
		unionMember(auth.Plugin != nil, fldPath.Child("plugin"), auth.Type, source.AuthPlugin),
	)
	if basic := auth.Basic; basic != nil {
		errs = append(errs, required(basic.Username, fldPath.Child("basic", "username"))...)
		errs = append(errs, sourceKeyReference(basic.PasswordRef, namespace, fldPath.Child("basic", "passwordRef"))...)
	}
	if token := auth.Token; token != nil {
		errs = append(errs, sourceKeyReference(token.TokenRef, namespace, fldPath.Child("token", "tokenRef"))...)
	}
	if ssh := auth.SSHKey; ssh != nil {
		errs = append(errs, sourceKeyReference(ssh.SSHKeyRef, namespace, fldPath.Child("sshKey", "sshKeyRef"))...)
		errs = append(errs, sourceKeyReference(ssh.KnownHostsRef, namespace, fldPath.Child("sshKey", "knownHostsRef"))...)
	}
	if docker := auth.DockerConfig; docker != nil {
		errs = append(errs, sourceKeyReference(docker.SecretRef, namespace, fldPath.Child("dockerConfig", "secretRef"))...)
	}
	return errs
}

func sourceKeyReference(ref source.KeyReference, namespace string, fldPath *field.Path) field.ErrorList {
	return append(localReference(ref.Name, ref.Namespace, namespace, fldPath), required(ref.Key, fldPath.Child("key"))...)
}
