package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// deletePatch removes the objects that its target selects. With a target, Kustomize ignores the kind and the name in a patch.
const deletePatch = `{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}`

// defaultTimeout is how long Flux waits for a Helm action.
var defaultTimeout = &metav1.Duration{Duration: 5 * time.Minute}

func (i *importer) convertKustomization(o *object, release *core.Release) {
	spec, out := specOf[kustomizationSpec](i, o), &release.Spec
	i.convertDeployment(o, &spec.deploymentSpec, release)
	origin, dir := i.resolveSource(o, "spec.sourceRef", spec.SourceRef, spec.Path)
	if origin != nil && origin.Kind == kindHelmRepository {
		i.fail(o, "spec.sourceRef.kind", "a Kustomization cannot read a HelmRepository")
	} else if origin != nil {
		out.Source = i.convertSource(origin, o.Namespace, core.Artifact{})
	}
	content := spec.content(dir)
	if spec.KubeConfig == nil {
		content.Patches = append(content.Patches, core.KustomizePatch{Patch: deletePatch, Target: &core.KustomizeSelector{Group: `.*\.fluxcd\.io`}})
		if isBootstrap(o) {
			// Otherwise convoy would install Flux's controllers again after they have been uninstalled.
			content.Patches = append(content.Patches, core.KustomizePatch{Patch: deletePatch, Target: &core.KustomizeSelector{LabelSelector: "app.kubernetes.io/part-of=flux"}})
		}
	}
	out.Content = core.Content{Type: core.ContentKustomize, Compatibility: core.CompatibilityFlux, Kustomize: content}

	if decryption := spec.Decryption; decryption != nil && decryption.SecretRef.Name == "" {
		i.notice(o, "spec.decryption", "convoy decrypts only with the age or PGP keys in a Secret; set secretRef")
	} else if decryption != nil {
		out.Decryption = &core.Decryption{Provider: decryption.Provider, SecretRef: core.Reference{Name: decryption.SecretRef.Name}}
	}
	out.SyncPolicy.Prune.Orphaned, out.SyncPolicy.Options.Recreate = spec.Prune, spec.Force
	out.SyncPolicy.RetryBackoff.Max = spec.RetryInterval
	out.IgnoreDifferences = i.ignoreDifferences(o, "spec.ignore", spec.Ignore)
	if spec.Wait || len(spec.HealthChecks) > 0 {
		out.HealthAssessment.Deadline = spec.Timeout
	}
	i.reportHealthChecks(o, spec)
	switch spec.DeletionPolicy {
	case "", "MirrorPrune":
		out.DeletionPolicy.KeepWorkloads = !spec.Prune
	case "Orphan":
		out.DeletionPolicy.KeepWorkloads = true
	case "Delete", "WaitForTermination":
	default:
		i.fail(o, "spec.deletionPolicy", "must be MirrorPrune, Delete, WaitForTermination or Orphan")
	}
}

func (k *kustomizationSpec) content(dir string) *core.KustomizeContent {
	return &core.KustomizeContent{
		Path: dir, TargetNamespace: k.TargetNamespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix,
		Patches: k.patches(), Images: k.images(), Components: k.Components, PostBuild: k.PostBuild,
	}
}

func (k *kustomizeEdits) patches() (patches []core.KustomizePatch) {
	for _, patch := range k.Patches {
		patches = append(patches, core.KustomizePatch{Patch: patch.Patch, Target: patch.Target})
	}
	return patches
}

// images returns the image overrides. As in Flux, a part that is not set keeps its value from the kustomization file.
func (k *kustomizeEdits) images() (images []string) {
	for _, image := range k.Images {
		text := image.Name + "=" + cmp.Or(image.NewName, "*")
		if image.NewTag != "" {
			text += ":" + image.NewTag
		}
		if image.Digest != "" {
			text += "@" + image.Digest
		}
		if image.NewTag == "" && image.Digest == "" {
			text += ":*@*"
		}
		images = append(images, text)
	}
	return images
}

// convertDeployment converts the fields that Kustomizations and HelmReleases share.
func (i *importer) convertDeployment(o *object, spec *deploymentSpec, release *core.Release) {
	release.Spec.ClusterRef.Name = i.cluster(o, spec)
	release.Spec.SyncPolicy.Automatic, release.Spec.Suspend = true, spec.Suspend
	if spec.Suspend {
		i.warn(o, "spec.suspend", "the Release is suspended too, and takes nothing over until it is resumed")
	}
	if spec.CommonMetadata != nil {
		// Kustomize would add annotations to Pod templates too, which Flux does not do, and would thereby restart the Pods.
		// Marshal cannot fail for maps of strings.
		metadata, _ := json.Marshal(spec.CommonMetadata)
		patch := "metadata: " + strings.ReplaceAll(string(metadata), "{{", `{{"{{"}}`)
		release.Mutations = []core.Mutation{{Type: core.MutationGoTemplate, Inline: []string{patch}}}
	}
}

// cluster adds the Cluster for an object's identity to the result, and returns the name of the Cluster.
func (i *importer) cluster(o *object, spec *deploymentSpec) string {
	cluster := &core.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: "in-cluster"},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
	}
	switch {
	case spec.KubeConfig != nil && spec.KubeConfig.SecretRef.Name == "":
		i.fail(o, "spec.kubeConfig.secretRef", "is required, because convoy cannot use Flux's workload identity")
		return ""
	case spec.KubeConfig != nil:
		if spec.ServiceAccountName != "" {
			i.notice(o, "spec.serviceAccountName", "convoy does not impersonate an account in another cluster; put that account's token in the kubeconfig")
		}
		ref := core.KeyReference{Name: spec.KubeConfig.SecretRef.Name, Key: spec.KubeConfig.SecretRef.Key}
		if cluster.Name = ref.Name; ref.Key == "" {
			ref.Key = i.kubeconfigKey(o, ref.Name)
		}
		cluster.Spec = core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: &core.AgentlessConnection{
			Auth: core.ClusterAuth{Type: core.ClusterAuthKubeconfig, Kubeconfig: &core.KubeconfigAuth{SecretRef: ref}},
		}}
	case spec.ServiceAccountName != "":
		cluster.Name, cluster.Spec.ServiceAccountName = "in-cluster-"+spec.ServiceAccountName, spec.ServiceAccountName
	}
	i.addShared(o, key{cluster.Kind, cluster.Namespace, cluster.Name}, cluster, validation.ValidateCluster(cluster))
	return cluster.Name
}

// kubeconfigKey returns the key that Flux reads if none is specified.
func (i *importer) kubeconfigKey(o *object, name string) string {
	secret := i.find(key{kindSecret, o.Namespace, name})
	if secret == nil {
		i.warn(o, "spec.kubeConfig.secretRef.key", "the Cluster reads the key value; change it if Secret %q has value.yaml instead", name)
	} else if !secret.hasKey("value") && secret.hasKey("value.yaml") {
		return "value.yaml"
	}
	return "value"
}

// plainName matches the patterns of a Kustomize selector that stand for a single name.
var plainName = regexp.MustCompile(`^[\w.:-]*$`)

func (i *importer) ignoreDifferences(o *object, fieldPath string, rules []ignoreRule) (ignored []core.IgnoreDifferences) {
	for n, rule := range rules {
		target, rulePath := rule.Target, fmt.Sprintf("%s[%d]", fieldPath, n)
		switch {
		case target.LabelSelector != "" || target.AnnotationSelector != "" || !plainName.MatchString(target.Group+target.Kind+target.Name+target.Namespace):
			i.notice(o, rulePath+".target", "spec.ignoreDifferences has no selectors or regular expressions; add an entry for each object")
		case slices.Contains(rule.Paths, ""):
			i.notice(o, rulePath+".paths", "spec.ignoreDifferences cannot ignore a whole object; list its fields")
		default:
			ignored = append(ignored, core.IgnoreDifferences{
				Group: cmp.Or(target.Group, "*"), Kind: cmp.Or(target.Kind, "*"), Name: target.Name, Namespace: target.Namespace, JSONPointers: rule.Paths,
			})
		}
	}
	return ignored
}
