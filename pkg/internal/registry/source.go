package registry

import (
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/validation"
)

var gitRepositoryKind = kind[source.GitRepository]{
	resource:   source.SchemeGroupVersion.WithResource("gitrepositories"),
	list:       &source.GitRepositoryList{},
	desired:    func(repository *source.GitRepository) any { return repository.Spec },
	copyStatus: func(to, from *source.GitRepository) { to.Status = from.Status },
	validate:   validation.ValidateGitRepository,
	columns: []column[source.GitRepository]{
		{name: "URL", description: "The remote's address, without credentials.", cell: func(repository *source.GitRepository) string {
			address, err := url.Parse(repository.Spec.URL)
			if err != nil {
				return ""
			}
			address.User = nil
			return address.String()
		}},
		conditionColumn(core.ConditionReady, gitRepositoryConditions),
		messageColumn(gitRepositoryConditions),
	},
}

func gitRepositoryConditions(repository *source.GitRepository) []metav1.Condition {
	return repository.Status.Conditions
}
