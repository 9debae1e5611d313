package flux

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
)

// knownLayers are the media types of the layers that convoy selects by itself.
var knownLayers = []string{"", "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/vnd.cncf.flux.content.v1.tar+gzip"}

// convertSource adds a source for one of Flux's sources to a namespace, and returns the reference to it. A Release can use only
// the sources of its own namespace. chart is used only for a HelmRepository.
func (i *importer) convertSource(o *object, namespace string, chart core.Artifact) core.Source {
	i.usedSources.Insert(o.key())
	meta := metav1.ObjectMeta{Namespace: namespace, Name: localName(o.Namespace, o.Name, namespace)}
	switch o.Kind {
	case kindGitRepository:
		return i.convertGitRepository(o, meta)
	case kindHelmRepository:
		return i.convertHelmRepository(o, meta, chart)
	}
	return i.convertOCIRepository(o, meta)
}

// localName returns the name of an object's copy in a namespace.
func localName(ownNamespace, name, namespace string) string {
	if ownNamespace == namespace {
		return name
	}
	return ownNamespace + "-" + name
}

func sourceType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: source.SchemeGroupVersion.String(), Kind: kind}
}

func (i *importer) convertGitRepository(o *object, meta metav1.ObjectMeta) core.Source {
	spec := specOf[gitRepositorySpec](i, o)
	if spec.RecurseSubmodules {
		i.notice(o, "spec.recurseSubmodules", "convoy does not read submodules; add each one to spec.additional in the Release")
	}
	out := &source.GitRepository{TypeMeta: sourceType("GitRepository"), ObjectMeta: meta}
	out.Spec.URL, out.Spec.Interval = spec.URL, spec.Interval
	out.Spec.Auth, out.Spec.TLS = i.convertAccess(o, &spec.sourceSpec, meta.Namespace)
	i.addShared(o, key{out.Kind, meta.Namespace, meta.Name}, out, validation.ValidateGitRepository(out))

	var ref core.GitRef
	switch given := spec.Ref; {
	case given.Commit != "":
		ref.Commit = given.Commit
	case given.Name != "":
		ref.Revision = given.Name
	case given.SemVer != "":
		ref.SemVer = given.SemVer
	case given.Tag != "":
		ref.Tag = given.Tag
	default:
		ref.Branch = cmp.Or(given.Branch, "master")
	}
	return core.Source{Type: core.SourceGitRepository, GitRepository: &core.GitSource{Reference: core.Reference{Name: meta.Name}, Ref: ref}}
}

func (i *importer) convertHelmRepository(o *object, meta metav1.ObjectMeta, chart core.Artifact) core.Source {
	spec := specOf[helmRepositorySpec](i, o)
	if spec.Type == "oci" {
		// An OCIRepository with the same name becomes an OCIRegistry too.
		meta.Name += "-charts"
		return i.addOCIRegistry(o, meta, &spec.sourceSpec, spec.Insecure, chart)
	}
	out := &source.HelmRegistry{TypeMeta: sourceType("HelmRegistry"), ObjectMeta: meta}
	out.Spec.URL, out.Spec.Interval, out.Spec.PassCredentials = spec.URL, spec.Interval, spec.PassCredentials
	out.Spec.Auth, out.Spec.TLS = i.convertAccess(o, &spec.sourceSpec, meta.Namespace)
	i.addShared(o, key{out.Kind, meta.Namespace, meta.Name}, out, validation.ValidateHelmRegistry(out))
	return core.Source{Type: core.SourceHelmRegistry, HelmRegistry: &core.HelmRegistrySource{Reference: core.Reference{Name: meta.Name}, Chart: chart}}
}

func (i *importer) convertOCIRepository(o *object, meta metav1.ObjectMeta) core.Source {
	spec := specOf[ociRepositorySpec](i, o)
	if !slices.Contains(knownLayers, spec.LayerSelector.MediaType) {
		i.notice(o, "spec.layerSelector.mediaType", "convoy cannot select a layer by this media type")
	}
	slash := strings.LastIndex(strings.TrimRight(spec.URL, "/"), "/")
	if slash <= len("oci://") {
		i.fail(o, "spec.url", "must have the form oci://host/name")
		return core.Source{}
	}
	artifact := core.Artifact{Name: strings.Trim(spec.URL[slash:], "/"), Version: cmp.Or(spec.Ref.Digest, spec.Ref.SemVer, spec.Ref.Tag, "latest")}
	spec.URL = spec.URL[:slash]
	return i.addOCIRegistry(o, meta, &spec.sourceSpec, spec.Insecure, artifact)
}

func (i *importer) addOCIRegistry(o *object, meta metav1.ObjectMeta, spec *sourceSpec, plainHTTP bool, artifact core.Artifact) core.Source {
	out := &source.OCIRegistry{TypeMeta: sourceType("OCIRegistry"), ObjectMeta: meta}
	out.Spec.URL, out.Spec.Interval, out.Spec.PlainHTTP = strings.TrimRight(spec.URL, "/"), spec.Interval, plainHTTP
	out.Spec.Auth, out.Spec.TLS = i.convertAccess(o, spec, meta.Namespace)
	i.addShared(o, key{out.Kind, meta.Namespace, meta.Name}, out, validation.ValidateOCIRegistry(out))
	return core.Source{Type: core.SourceOCIRegistry, OCIRegistry: &core.OCIRegistrySource{Reference: core.Reference{Name: meta.Name}, Artifact: artifact}}
}

// convertAccess converts the credentials and the CA of a source, for the source's copy in a namespace.
func (i *importer) convertAccess(o *object, spec *sourceSpec, namespace string) (auth source.Auth, tls source.TLS) {
	if spec.Suspend {
		i.notice(o, "spec.suspend", "a source cannot be suspended; suspend the Releases that use it, or give them a fixed version")
	}
	if !strings.HasPrefix(spec.URL, "ssh://") && address.WithoutCredentials(spec.URL) != spec.URL {
		i.warn(o, "spec.url", "the URL contains credentials; move them to a Secret before you commit the generated source")
	}
	switch {
	case spec.Provider == "github" && o.Kind == kindGitRepository:
		auth = i.convertGitHubApp(o, spec, namespace)
	case spec.Provider != "" && spec.Provider != "generic":
		i.notice(o, "spec.provider", "the login to %s is not converted; set spec.auth in the generated source", spec.Provider)
	case spec.SecretRef != nil:
		auth = i.convertAuth(o, spec, namespace)
	}
	for fieldPath, ref := range map[string]*localReference{"spec.secretRef": spec.SecretRef, "spec.certSecretRef": spec.CertSecretRef} {
		if ref == nil {
			continue
		}
		secret := i.find(key{kindSecret, o.Namespace, ref.Name})
		if secret.hasKey("tls.crt") || secret.hasKey("certFile") {
			i.notice(o, fieldPath, "convoy does not send client certificates to a source")
		}
		if spec.CertSecretRef != nil && ref != spec.CertSecretRef {
			continue
		}
		if secret.hasKey("ca.crt") || secret == nil && ref == spec.CertSecretRef {
			tls.CAPublicCertRef = new(i.copyKey(o, ref.Name, "ca.crt", "configmap", namespace))
		} else if secret.hasKey("caFile") {
			tls.CAPublicCertRef = new(i.copyKey(o, ref.Name, "caFile", "configmap", namespace))
		}
	}
	return auth, tls
}

func (i *importer) convertAuth(o *object, spec *sourceSpec, namespace string) source.Auth {
	name := spec.SecretRef.Name
	secretKey := func(entry string) source.KeyReference { return i.secretKey(o, name, entry, namespace) }
	switch secret := i.find(key{kindSecret, o.Namespace, name}); {
	case strings.HasPrefix(spec.URL, "ssh://"):
		if secret.hasKey("password") {
			i.notice(o, "spec.secretRef", "convoy cannot use an SSH key that has a passphrase")
		}
		return source.Auth{Type: source.AuthSSHKey, SSHKey: &source.SSHKeyAuth{
			SSHKeyRef: secretKey("identity"), KnownHostsRef: i.copyKey(o, name, "known_hosts", "configmap", namespace),
		}}
	case o.Kind == kindOCIRepository || secret.hasKey(".dockerconfigjson"):
		return source.Auth{Type: source.AuthDockerConfig, DockerConfig: &source.DockerConfigAuth{SecretRef: secretKey(".dockerconfigjson")}}
	case secret == nil || secret.SOPS != nil:
		i.notice(o, "spec.secretRef", "the user name in Secret %q is needed; import from the cluster, or add the decrypted Secret to the input", name)
	case secret.hasKey("username") && secret.hasKey("password"):
		return source.Auth{Type: source.AuthBasic, Basic: &source.BasicAuth{Username: secret.value("username"), PasswordRef: secretKey("password")}}
	case secret.hasKey("bearerToken"):
		i.warn(o, "spec.secretRef", "convoy sends the token to a Git server as a password, not as a bearer token")
		return source.Auth{Type: source.AuthToken, Token: &source.TokenAuth{TokenRef: secretKey("bearerToken")}}
	case !secret.hasKey("ca.crt") && !secret.hasKey("caFile"):
		i.notice(o, "spec.secretRef", "Secret %q has no credentials that can be converted; set spec.auth in the generated source", name)
	}
	return source.Auth{}
}

// hasKey reports whether a Secret, which may be nil, has a key.
func (o *object) hasKey(name string) bool {
	return o != nil && (o.Data[name] != "" || o.StringData[name] != "")
}

// value returns the value of a key in a Secret. Only a value that is not secret, such as a user name, may be printed.
func (o *object) value(name string) string {
	decoded, err := base64.StdEncoding.DecodeString(o.Data[name])
	if err != nil {
		// The validation of the generated source reports an empty value.
		decoded = nil
	}
	return cmp.Or(o.StringData[name], string(decoded))
}

// secretKey returns the reference to a key of a source's Secret, for the source's copy in a namespace.
func (i *importer) secretKey(o *object, secret, entry, namespace string) source.KeyReference {
	if namespace == o.Namespace {
		return source.KeyReference{Name: secret, Key: entry}
	}
	return i.copyKey(o, secret, entry, "secret generic", namespace)
}

// copyKey records the command that copies one key of a Secret to a new object, and returns the reference to the copy. The importer
// never prints the data of a Secret itself.
func (i *importer) copyKey(o *object, secret, entry, kind, namespace string) source.KeyReference {
	name := localName(o.Namespace, secret, namespace) + "-" + strings.Trim(strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(entry)), "-")
	i.credentialCommands = append(i.credentialCommands, fmt.Sprintf(
		`kubectl get secret %s -n %s -o go-template='{{index .data %q | base64decode}}' | kubectl create %s %s -n %s --from-file=%s=/dev/stdin`,
		secret, o.Namespace, entry, kind, name, namespace, entry))
	return source.KeyReference{Name: name, Key: entry}
}

// resolveSource returns the source that a reference stands for, and the path in that source that corresponds to dir. It returns
// nil after an error.
func (i *importer) resolveSource(o *object, fieldPath string, ref objectReference, dir string) (*object, string) {
	k, dir := ref.from(o), path.Join(".", dir)
	if k.kind == kindExternalArtifact {
		var err error
		if k, dir, err = i.resolveArtifact(k, dir); err != nil {
			i.fail(o, fieldPath, "%v", err)
			return nil, ""
		}
	}
	if groups[k.kind] != sourceGroup {
		i.fail(o, fieldPath+".kind", "a source of kind %q cannot be imported; use a GitRepository, a HelmRepository or an OCIRepository", k.kind)
		return nil, ""
	}
	found := i.find(k)
	if found == nil {
		i.fail(o, fieldPath, "%s was not found; add it to the input", k)
	}
	return found, dir
}
