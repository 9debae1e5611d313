package argocd

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

const ociScheme = "oci://"

var refName = regexp.MustCompile(`^[\w-]+$`)

// placedSource is a source, and where the Application has it.
type placedSource struct {
	appSource
	at *field.Path
}

// sourceList is spec's or operation.sync's source, or its sources.
type sourceList struct {
	sources []placedSource
	// several is true of sources, even if it holds one.
	several bool
	at      *field.Path
}

func (t *translation) sourcesOf(one *appSource, several []appSource, at *field.Path) sourceList {
	if len(several) == 0 {
		list := sourceList{at: at.Child("source")}
		if one != nil {
			list.sources = []placedSource{{*one, list.at}}
		}
		return list
	}
	if one != nil {
		t.notice(at.Child("source"), "Argo CD ignores it beside sources; add it to those if it is wanted")
	}
	list := sourceList{several: true, at: at.Child("sources")}
	for i, source := range several {
		list.sources = append(list.sources, placedSource{source, list.at.Index(i)})
	}
	return list
}

func (s placedSource) isOCI() bool {
	return strings.HasPrefix(s.RepoURL, ociScheme) || s.Chart != "" && !strings.Contains(s.RepoURL, "://")
}

// renders is false of a source that is only there for others to read files from.
func (s placedSource) renders() bool {
	return s.Path != "" || s.Chart != "" || s.isOCI() && s.Ref == ""
}

// contents returns what each source that renders becomes.
func (t *translation) contents(list sourceList) []core.SourceContent {
	refs := map[string]placedSource{}
	for _, s := range list.sources {
		switch _, taken := refs[s.Ref]; {
		case s.Ref == "":
		case !refName.MatchString(s.Ref):
			t.fail(s.at.Child("ref"), "may hold only letters, digits, _ and -")
		case taken:
			t.fail(s.at.Child("ref"), "another source is called %q too", s.Ref)
		default:
			refs[s.Ref] = s
		}
	}
	used := map[string]bool{}
	var contents []core.SourceContent
	for _, s := range list.sources {
		if s.renders() {
			contents = append(contents, core.SourceContent{Source: t.source(s), Content: t.content(s, references{refs, used})})
		}
	}
	for _, s := range list.sources {
		switch {
		case s.renders():
		case !used[s.Ref]:
			t.notice(s.at, "it has no path or chart, and nothing reads from it; give it the path . if its root is to be rendered")
		case len(s.tools()) > 0:
			t.notice(s.at.Child(s.tools()[0]), "a source with no path or chart renders nothing; give it the path . if its root is to be rendered")
		}
	}
	switch {
	case len(list.sources) == 0:
		t.fail(list.at, "is required%s", t.hydratorHint())
	case len(contents) == 0:
		t.fail(list.at, "a path or a chart is required; the repository's root is the path .")
	}
	return contents
}

func (t *translation) hydratorHint() string {
	const hydrator = "spec.sourceHydrator"
	if slices.Contains(t.app.unknown, hydrator) {
		return "; in place of " + hydrator + ", " + insteadOf(hydrator)
	}
	return ""
}

func (t *translation) source(s placedSource) core.Source {
	if s.Chart != "" && path.Clean(s.Path) != "." {
		t.notice(s.at.Child("path"), "Argo CD ignores it beside chart; take out one of the two")
	}
	if s.Helm.PassCredentials && (s.Chart == "" || s.isOCI()) {
		t.notice(s.at.Child("helm", "passCredentials"), "only a HelmRegistry passes credentials on; create one with passCredentials for a dependency's repository")
	}
	switch {
	case s.isOCI():
		return core.Source{Type: core.SourceOCIRegistry, OCIRegistry: t.ociSource(s)}
	case s.Chart != "":
		return core.Source{Type: core.SourceHelmRegistry, HelmRegistry: t.chartSource(s)}
	}
	return core.Source{Type: core.SourceGitRepository, GitRepository: t.gitSource(s)}
}

func (t *translation) gitSource(s placedSource) *core.GitSource {
	public, parsed := t.publicURL(s.RepoURL, s.at)
	// Hosts answer to a repository's path with and without .git.
	identity := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	repository := &source.GitRepository{Spec: source.GitRepositorySpec{URL: public}}
	repository.TypeMeta, repository.ObjectMeta = t.sourceMeta("GitRepository", sharedName(path.Base(identity), parsed.Scheme, strings.ToLower(parsed.Host), identity))
	if name := repository.Name; parsed.Scheme == "ssh" {
		repository.Spec.Auth = source.Auth{Type: source.AuthSSHKey, SSHKey: &source.SSHKeyAuth{
			SSHKeyRef: source.KeyReference{Name: name, Key: "ssh-privatekey"}, KnownHostsRef: source.KeyReference{Name: name, Key: "known_hosts"},
		}}
		t.need("secret generic", name, "ssh-privatekey", public)
		t.need("configmap", name, "known_hosts", public)
	}
	t.share(repository, repository.Name, s.at.Child("repoURL"), validation.ValidateGitRepository(repository))
	return &core.GitSource{Reference: core.Reference{Name: repository.Name}, Ref: core.GitRef{Revision: s.TargetRevision}}
}

func (t *translation) chartSource(s placedSource) *core.HelmRegistrySource {
	public, parsed := t.publicURL(s.RepoURL, s.at)
	// Applications that do not pass credentials on get a HelmRegistry that does not.
	registry := &source.HelmRegistry{Spec: source.HelmRegistrySpec{URL: strings.TrimRight(public, "/"), PassCredentials: s.Helm.PassCredentials}}
	registry.TypeMeta, registry.ObjectMeta = t.sourceMeta("HelmRegistry", sharedName(parsed.Hostname(), registry.Spec.URL, registry.Spec.PassCredentials))
	t.share(registry, registry.Name, s.at.Child("repoURL"), validation.ValidateHelmRegistry(registry))
	return &core.HelmRegistrySource{Reference: core.Reference{Name: registry.Name}, Chart: core.Artifact{Name: s.Chart, Version: s.TargetRevision}}
}

// ociSource reads both of Argo CD's spellings: host/prefix with a chart, and the artifact's whole oci:// URL.
func (t *translation) ociSource(s placedSource) *core.OCIRegistrySource {
	bare, hasScheme := strings.CutPrefix(s.RepoURL, ociScheme)
	_, parsed := t.publicURL(ociScheme+bare, s.at)
	prefix, name := strings.Trim(parsed.Path, "/"), s.Chart
	if hasScheme && (name == "" || name == path.Base(prefix)) {
		prefix, name = path.Split(prefix)
	}
	registry := &source.OCIRegistry{Spec: source.OCIRegistrySpec{URL: ociScheme + path.Join(parsed.Host, prefix)}}
	registry.TypeMeta, registry.ObjectMeta = t.sourceMeta("OCIRegistry", sharedName(parsed.Hostname(), registry.Spec.URL))
	t.share(registry, registry.Name, s.at.Child("repoURL"), validation.ValidateOCIRegistry(registry))
	return &core.OCIRegistrySource{Reference: core.Reference{Name: registry.Name}, Artifact: core.Artifact{Name: name, Version: s.TargetRevision}}
}

// publicURL takes out credentials. Of a URL that is not valid it returns nothing, which the source's validation refuses.
func (t *translation) publicURL(text string, at *field.Path) (string, *url.URL) {
	parsed, err := address.Parse(text)
	if err != nil {
		return "", &url.URL{}
	}
	if _, hasPassword := parsed.User.Password(); hasPassword || parsed.User != nil && parsed.Scheme != "ssh" || parsed.RawQuery != "" {
		t.notice(at.Child("repoURL"), "its user, password or query is left out; put credentials in a Secret, and name that in the source's auth")
	}
	return address.Public(text), parsed
}

func (t *translation) sourceMeta(kind, name string) (metav1.TypeMeta, metav1.ObjectMeta) {
	return metav1.TypeMeta{APIVersion: source.SchemeGroupVersion.String(), Kind: kind}, metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

// share keeps an object that a field has become, unless an earlier Application has given the same.
func (t *translation) share(obj runtime.Object, name string, from *field.Path, invalid field.ErrorList) {
	kind := obj.GetObjectKind().GroupVersionKind().Kind
	for _, err := range invalid {
		t.fail(from, "it gives no valid %s: %v", kind, err)
	}
	if key := kind + "/" + name; t.shared[key] == nil {
		t.shared[key] = obj
	}
}
