package newrelease

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Location says where the files of a Release are. Path and Ref select files in Git or in an OCI artifact. If Path is empty,
// Chart and Version select a chart in a chart repository or an OCI registry.
type Location struct {
	URL            string
	Chart, Version string
	Path, Ref      string
	PlainHTTP      bool
}

// addSource sets the Release's source, and adds a source object unless an existing one has the same URL.
func (b *builder) addSource() error {
	parsed, err := address.Parse(b.URL)
	if err != nil {
		return errors.New("--repo must be a URL, such as https://charts.example.com, oci://registry.example.com/charts or git@example.com:team/shop.git; " +
			"convoy cannot use a local directory or a name from \"helm repo add\"")
	}
	switch hasCredentials := address.HasPassword(b.URL) || parsed.User != nil && parsed.Scheme != "ssh" || parsed.RawQuery != ""; {
	case hasCredentials:
		return errors.New("--repo must not contain credentials or a query, because everyone who can read the source would see them; " + credentialsAdvice)
	case parsed.Scheme == "oci":
		return b.addOCIRegistry(parsed.Host, strings.Trim(parsed.Path, "/"))
	case b.PlainHTTP:
		return errors.New("--plain-http is only for a --repo that starts with oci://")
	case b.Path != "":
		return b.addGitRepository(parsed.Scheme == "ssh")
	case parsed.Scheme == "ssh" || strings.HasSuffix(parsed.Path, ".git"):
		return errors.New("--repo is a Git repository, so --path is required; --path=. selects the root of the repository")
	case b.Chart == "":
		return errors.New("either --chart or --path is required: --chart for a chart repository, and --path for a Git repository")
	}
	return b.addHelmRegistry(parsed.Hostname())
}

const credentialsAdvice = "create a source with this URL and with spec.auth first, and the command will use that source"

func (b *builder) addGitRepository(isSSH bool) error {
	// Git servers accept the URL of a repository with and without the .git suffix.
	normalize := func(url string) string { return strings.TrimSuffix(normalizeURL(url), ".git") }
	url := normalize(b.URL)
	name := findName(b.existing.GitRepositories, func(r *source.GitRepository) bool { return normalize(r.Spec.URL) == url })
	if name == "" {
		if isSSH {
			return errors.New("a Git repository at an SSH address needs a key; " + credentialsAdvice)
		}
		repository := &source.GitRepository{Spec: source.GitRepositorySpec{URL: b.URL}}
		repository.TypeMeta, repository.ObjectMeta = b.sourceMeta("GitRepository", path.Base(url), url)
		if err := b.setSource(repository, validation.ValidateGitRepository(repository)); err != nil {
			return err
		}
		name = repository.Name
	}
	b.Release.Spec.Source = core.Source{Type: core.SourceGitRepository, GitRepository: &core.GitSource{
		Reference: core.Reference{Name: name}, Ref: core.GitRef{Revision: b.Ref},
	}}
	return nil
}

func (b *builder) addHelmRegistry(host string) error {
	url := normalizeURL(b.URL)
	name := findName(b.existing.HelmRegistries, func(r *source.HelmRegistry) bool { return normalizeURL(r.Spec.URL) == url })
	if name == "" {
		registry := &source.HelmRegistry{Spec: source.HelmRegistrySpec{URL: url}}
		registry.TypeMeta, registry.ObjectMeta = b.sourceMeta("HelmRegistry", host, url)
		if err := b.setSource(registry, validation.ValidateHelmRegistry(registry)); err != nil {
			return err
		}
		name = registry.Name
	}
	b.Release.Spec.Source = core.Source{Type: core.SourceHelmRegistry, HelmRegistry: &core.HelmRegistrySource{
		Reference: core.Reference{Name: name}, Chart: core.Artifact{Name: b.Chart, Version: b.Version},
	}}
	return nil
}

// addOCIRegistry accepts the URL of a registry together with a chart, and the URL of the artifact itself, as Helm takes it.
func (b *builder) addOCIRegistry(host, prefix string) error {
	artifact := core.Artifact{Name: b.Chart, Version: cmp.Or(b.Ref, b.Version)}
	if b.Chart == "" || b.Chart == path.Base(prefix) {
		prefix, artifact.Name = path.Split(prefix)
	}
	if artifact.Name == "" || strings.ContainsAny(artifact.Name, ":@") {
		return errors.New("--repo must have the form oci://HOST/PATH/NAME, without a tag; select the tag with --version, or with --ref if you use --path")
	}
	url := "oci://" + path.Join(host, prefix)
	name := findName(b.existing.OCIRegistries, func(r *source.OCIRegistry) bool { return normalizeURL(r.Spec.URL) == url })
	if name == "" {
		registry := &source.OCIRegistry{Spec: source.OCIRegistrySpec{URL: url, PlainHTTP: b.PlainHTTP}}
		registry.TypeMeta, registry.ObjectMeta = b.sourceMeta("OCIRegistry", host, url)
		if err := b.setSource(registry, validation.ValidateOCIRegistry(registry)); err != nil {
			return err
		}
		name = registry.Name
	}
	b.Release.Spec.Source = core.Source{Type: core.SourceOCIRegistry, OCIRegistry: &core.OCIRegistrySource{
		Reference: core.Reference{Name: name}, Artifact: artifact,
	}}
	return nil
}

func normalizeURL(url string) string {
	return strings.TrimRight(address.WithoutCredentials(url), "/")
}

// sourceMeta names a source after its URL, so that two commands that run at the same time create the same source.
func (b *builder) sourceMeta(kind, readable, url string) (metav1.TypeMeta, metav1.ObjectMeta) {
	const hashLength = 6
	return metav1.TypeMeta{APIVersion: source.SchemeGroupVersion.String(), Kind: kind},
		metav1.ObjectMeta{Namespace: b.Namespace, Name: naming.Name(readable, naming.Hash(url)[:hashLength])}
}

func (b *builder) setSource(obj Object, invalid field.ErrorList) error {
	if len(invalid) > 0 {
		return fmt.Errorf("--repo is not valid for a %s: %w", obj.GetObjectKind().GroupVersionKind().Kind, invalid.ToAggregate())
	}
	b.Shared = append(b.Shared, obj)
	return nil
}

// findName returns the name of the first matching object that is not being deleted, or "".
func findName[T any, P interface {
	*T
	metav1.Object
}](objects []T, matches func(P) bool) string {
	for i := range objects {
		if obj := P(&objects[i]); obj.GetDeletionTimestamp() == nil && matches(obj) {
			return obj.GetName()
		}
	}
	return ""
}
