package registry

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

var gitRepositoryKind = kind[source.GitRepository]{
	resource:   source.SchemeGroupVersion.WithResource("gitrepositories"),
	list:       &source.GitRepositoryList{},
	desired:    func(repository *source.GitRepository) any { return repository.Spec },
	copyStatus: func(to, from *source.GitRepository) { to.Status = from.Status },
	validate:   validation.ValidateGitRepository,
	warn:       func(repository *source.GitRepository) []string { return passwordWarnings(repository.Spec.URL) },
	columns: sourceColumns(
		func(repository *source.GitRepository) string { return repository.Spec.URL },
		func(repository *source.GitRepository) *source.SourceStatus { return &repository.Status }),
}

var helmRegistryKind = kind[source.HelmRegistry]{
	resource:   source.SchemeGroupVersion.WithResource("helmregistries"),
	list:       &source.HelmRegistryList{},
	desired:    func(registry *source.HelmRegistry) any { return registry.Spec },
	copyStatus: func(to, from *source.HelmRegistry) { to.Status = from.Status },
	validate:   validation.ValidateHelmRegistry,
	warn:       func(registry *source.HelmRegistry) []string { return passwordWarnings(registry.Spec.URL) },
	columns: sourceColumns(
		func(registry *source.HelmRegistry) string { return registry.Spec.URL },
		func(registry *source.HelmRegistry) *source.SourceStatus { return &registry.Status }),
}

var ociRegistryKind = kind[source.OCIRegistry]{
	resource:   source.SchemeGroupVersion.WithResource("ociregistries"),
	list:       &source.OCIRegistryList{},
	desired:    func(registry *source.OCIRegistry) any { return registry.Spec },
	copyStatus: func(to, from *source.OCIRegistry) { to.Status = from.Status },
	validate:   validation.ValidateOCIRegistry,
	columns: sourceColumns(
		func(registry *source.OCIRegistry) string { return registry.Spec.URL },
		func(registry *source.OCIRegistry) *source.SourceStatus { return &registry.Status }),
}

// passwordWarnings warns about a password in a source's URL, without quoting any part of the URL. An OCIRegistry needs no such
// warning, because validation rejects credentials in its URL.
func passwordWarnings(url string) []string {
	if !address.HasPassword(url) {
		return nil
	}
	return []string{"spec.url contains a password, which everyone who can read this object can see; put the password in a Secret and refer to it in spec.auth"}
}

func sourceColumns[T any](url func(*T) string, status func(*T) *source.SourceStatus) []column[T] {
	conditions := func(obj *T) []metav1.Condition { return status(obj).Conditions }
	return append([]column[T]{
		{name: "URL", description: "The source's address, without credentials.", cell: func(obj *T) string { return address.WithoutCredentials(url(obj)) }},
		conditionColumn(core.ConditionReady, conditions),
		messageColumn(conditions),
	}, sourceWebhookColumns(status)...)
}
