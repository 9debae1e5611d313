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

// sourceWithPath is a source together with its field path in the Application.
type sourceWithPath struct {
	appSource
	fldPath *field.Path
}

// sourceList contains the value of the source field or the sources field, either of spec or of operation.sync.
type sourceList struct {
	sources []sourceWithPath
	// multiSource is true if the list comes from the sources field, even if that field has only one element.
	multiSource bool
	fldPath     *field.Path
}

func (t *translation) sourcesOf(single *appSource, multiple []appSource, fldPath *field.Path) sourceList {
	if len(multiple) == 0 {
		list := sourceList{fldPath: fldPath.Child("source")}
		if single != nil {
			list.sources = []sourceWithPath{{*single, list.fldPath}}
		}
		return list
	}
	if single != nil {
		t.notice(fldPath.Child("source"), "Argo CD ignores this field when sources is set; if you need this source, add it to sources")
	}
	list := sourceList{multiSource: true, fldPath: fldPath.Child("sources")}
	for i, source := range multiple {
		list.sources = append(list.sources, sourceWithPath{source, list.fldPath.Index(i)})
	}
	return list
}

func (s sourceWithPath) isOCI() bool {
	return strings.HasPrefix(s.RepoURL, ociScheme) || s.Chart != "" && !strings.Contains(s.RepoURL, "://")
}

// rendersObjects reports whether the source produces objects. It returns false for a source that only provides files to other
// sources.
func (s sourceWithPath) rendersObjects() bool {
	return s.Path != "" || s.Chart != "" || s.isOCI() && s.Ref == ""
}

// contents converts each source that produces objects to a source and content of a Release.
func (t *translation) contents(list sourceList) []core.SourceContent {
	refs := map[string]sourceWithPath{}
	for _, s := range list.sources {
		switch _, taken := refs[s.Ref]; {
		case s.Ref == "":
		case !refName.MatchString(s.Ref):
			t.fail(s.fldPath.Child("ref"), "must contain only letters, digits, underscores and hyphens")
		case taken:
			t.fail(s.fldPath.Child("ref"), "another source also has the ref %q; each ref must be unique", s.Ref)
		default:
			refs[s.Ref] = s
		}
	}
	used := map[string]bool{}
	var contents []core.SourceContent
	for _, s := range list.sources {
		if s.rendersObjects() {
			contents = append(contents, core.SourceContent{Source: t.source(s), Content: t.content(s, sourceRefs{refs, used})})
		}
	}
	for _, s := range list.sources {
		switch {
		case s.rendersObjects():
		case !used[s.Ref]:
			t.notice(s.fldPath, `the source has no path or chart, and no other source refers to it; to render the root of the repository, set path to "."`)
		case len(s.tools()) > 0:
			t.notice(s.fldPath.Child(s.tools()[0]),
				`this field has no effect, because the source has no path or chart; to render the root of the repository, set path to "."`)
		}
	}
	switch {
	case len(list.sources) == 0:
		t.fail(list.fldPath, "is required%s", t.hydratorHint())
	case len(contents) == 0:
		t.fail(list.fldPath, `path or chart is required; to render the root of the repository, set path to "."`)
	}
	return contents
}

func (t *translation) hydratorHint() string {
	const hydrator = "spec.sourceHydrator"
	if slices.Contains(t.app.unknownFields, hydrator) {
		return "; " + adviceForField(hydrator)
	}
	return ""
}

func (t *translation) source(s sourceWithPath) core.Source {
	if s.Chart != "" && path.Clean(s.Path) != "." {
		t.notice(s.fldPath.Child("path"), "Argo CD ignores this field when chart is set; remove either path or chart")
	}
	if s.Helm.PassCredentials && (s.Chart == "" || s.isOCI()) {
		t.notice(s.fldPath.Child("helm", "passCredentials"), "only a HelmRegistry supports passCredentials; "+
			"if a chart dependency needs it, create a HelmRegistry with spec.passCredentials for the dependency's repository")
	}
	switch {
	case s.isOCI():
		return core.Source{Type: core.SourceOCIRegistry, OCIRegistry: t.ociSource(s)}
	case s.Chart != "":
		return core.Source{Type: core.SourceHelmRegistry, HelmRegistry: t.chartSource(s)}
	}
	return core.Source{Type: core.SourceGitRepository, GitRepository: t.gitSource(s)}
}

func (t *translation) gitSource(s sourceWithPath) *core.GitSource {
	public, parsed := t.publicURL(s.RepoURL, s.fldPath)
	// Git servers accept the path of a repository with and without the .git suffix, so both forms get the same name.
	identity := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	repository := &source.GitRepository{Spec: source.GitRepositorySpec{URL: public}}
	repository.TypeMeta, repository.ObjectMeta = t.sourceMeta("GitRepository", sharedName(path.Base(identity), parsed.Scheme, strings.ToLower(parsed.Host), identity))
	if name := repository.Name; parsed.Scheme == "ssh" {
		repository.Spec.Auth = source.Auth{Type: source.AuthSSHKey, SSHKey: &source.SSHKeyAuth{
			SSHKeyRef: source.KeyReference{Name: name, Key: "ssh-privatekey"}, KnownHostsRef: source.KeyReference{Name: name, Key: "known_hosts"},
		}}
		t.addCredentialCommand("secret generic", name, "ssh-privatekey", public)
		t.addCredentialCommand("configmap", name, "known_hosts", public)
	}
	t.addShared(repository, repository.Name, s.fldPath.Child("repoURL"), validation.ValidateGitRepository(repository))
	return &core.GitSource{Reference: core.Reference{Name: repository.Name}, Ref: core.GitRef{Revision: s.TargetRevision}}
}

func (t *translation) chartSource(s sourceWithPath) *core.HelmRegistrySource {
	public, parsed := t.publicURL(s.RepoURL, s.fldPath)
	// passCredentials is part of the name, so that an Application without this setting never shares a HelmRegistry that has it.
	registry := &source.HelmRegistry{Spec: source.HelmRegistrySpec{URL: strings.TrimRight(public, "/"), PassCredentials: s.Helm.PassCredentials}}
	registry.TypeMeta, registry.ObjectMeta = t.sourceMeta("HelmRegistry", sharedName(parsed.Hostname(), registry.Spec.URL, registry.Spec.PassCredentials))
	t.addShared(registry, registry.Name, s.fldPath.Child("repoURL"), validation.ValidateHelmRegistry(registry))
	return &core.HelmRegistrySource{Reference: core.Reference{Name: registry.Name}, Chart: core.Artifact{Name: s.Chart, Version: s.TargetRevision}}
}

// ociSource accepts both forms that Argo CD supports: a repoURL of the form host/prefix together with a chart, and the complete
// oci:// URL of the artifact.
func (t *translation) ociSource(s sourceWithPath) *core.OCIRegistrySource {
	bare, hasScheme := strings.CutPrefix(s.RepoURL, ociScheme)
	_, parsed := t.publicURL(ociScheme+bare, s.fldPath)
	prefix, name := strings.Trim(parsed.Path, "/"), s.Chart
	if hasScheme && (name == "" || name == path.Base(prefix)) {
		prefix, name = path.Split(prefix)
	}
	registry := &source.OCIRegistry{Spec: source.OCIRegistrySpec{URL: ociScheme + path.Join(parsed.Host, prefix)}}
	registry.TypeMeta, registry.ObjectMeta = t.sourceMeta("OCIRegistry", sharedName(parsed.Hostname(), registry.Spec.URL))
	t.addShared(registry, registry.Name, s.fldPath.Child("repoURL"), validation.ValidateOCIRegistry(registry))
	return &core.OCIRegistrySource{Reference: core.Reference{Name: registry.Name}, Artifact: core.Artifact{Name: name, Version: s.TargetRevision}}
}

// publicURL returns the URL without credentials, and the parsed original URL. For an invalid URL it returns empty values, and the
// validation of the source then reports the error.
func (t *translation) publicURL(text string, fldPath *field.Path) (string, *url.URL) {
	parsed, err := address.Parse(text)
	if err != nil {
		return "", &url.URL{}
	}
	if _, hasPassword := parsed.User.Password(); hasPassword || parsed.User != nil && parsed.Scheme != "ssh" || parsed.RawQuery != "" {
		t.notice(fldPath.Child("repoURL"), "the user name, password or query string was removed from the URL; "+
			"put the credentials in a Secret, and refer to the Secret in spec.auth of the generated source")
	}
	return address.WithoutCredentials(text), parsed
}

func (t *translation) sourceMeta(kind, name string) (metav1.TypeMeta, metav1.ObjectMeta) {
	return metav1.TypeMeta{APIVersion: source.SchemeGroupVersion.String(), Kind: kind}, metav1.ObjectMeta{Namespace: t.namespace, Name: name}
}

// addShared adds a Cluster or a source to the result, unless an object of the same kind and name was already added. It reports
// the object's validation errors for the Application field from which the object was generated.
func (t *translation) addShared(obj runtime.Object, name string, from *field.Path, invalid field.ErrorList) {
	kind := obj.GetObjectKind().GroupVersionKind().Kind
	for _, err := range invalid {
		t.fail(from, "the generated %s is invalid: %v", kind, err)
	}
	if key := kind + "/" + name; t.shared[key] == nil {
		t.shared[key] = obj
	}
}
