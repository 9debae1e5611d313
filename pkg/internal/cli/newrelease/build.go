// Package newrelease builds a Release, and the objects that it needs, from the flags of a command. It does no I/O.
package newrelease

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	namevalidation "k8s.io/apimachinery/pkg/util/validation"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

const (
	defaultCluster = "in-cluster"
	// ValuesKey is the key of the values in their Secret.
	ValuesKey = "values.yaml"
)

// Options describes a new Release.
type Options struct {
	Name, Namespace string
	Location
	// Cluster is the name of an existing Cluster. ServiceAccount selects a Cluster by its identity instead.
	Cluster, ServiceAccount string
	// Type is helm if it is empty.
	Type     core.ContentType
	Values   Values
	SkipCRDs bool
	Manual   bool
}

// Existing contains the objects in the namespace that a new Release can use.
type Existing struct {
	Clusters        []core.Cluster
	GitRepositories []source.GitRepository
	HelmRegistries  []source.HelmRegistry
	OCIRegistries   []source.OCIRegistry
}

// Object is an object whose apiVersion and kind are set.
type Object interface {
	metav1.Object
	runtime.Object
}

// Objects are the objects to create.
type Objects struct {
	// Shared contains the Cluster and the source, unless they exist. Later Releases may use them too.
	Shared []Object
	// Values is nil if no value has to be stored in a Secret.
	Values  *corev1.Secret
	Release *core.Release
}

// All returns the objects in the order in which to create them.
func (o *Objects) All() []Object {
	all := slices.Clone(o.Shared)
	if o.Values != nil {
		all = append(all, o.Values)
	}
	return append(all, o.Release)
}

type builder struct {
	Options
	Shared   []Object
	Release  *core.Release
	existing Existing
}

// Build returns a Release, and those of the objects that it needs which do not exist.
func Build(options Options, existing Existing) (*Objects, error) {
	if err := options.checkNames(); err != nil {
		return nil, err
	}
	b := &builder{Options: options, existing: existing, Release: &core.Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"},
		ObjectMeta: metav1.ObjectMeta{Namespace: options.Namespace, Name: options.Name},
		Spec: core.ReleaseSpec{
			// Helm also deletes the objects that an upgrade drops.
			SyncPolicy: core.SyncPolicy{Automatic: !options.Manual, Prune: core.PrunePolicy{Orphaned: true}},
			HealthAssessment: core.HealthAssessment{
				GlobalRuleSetSelector: &metav1.LabelSelector{MatchLabels: map[string]string{extensions.LabelDefault: "true"}},
			},
		},
	}}
	if err := b.addCluster(); err != nil {
		return nil, err
	}
	if err := b.addSource(); err != nil {
		return nil, err
	}
	secret, err := b.setContent()
	if err != nil {
		return nil, err
	}
	if invalid := validation.ValidateRelease(b.Release); len(invalid) > 0 {
		return nil, fmt.Errorf("release/%s would be invalid: %w", b.Name, invalid.ToAggregate())
	}
	return &Objects{Shared: b.Shared, Values: secret, Release: b.Release}, nil
}

// checkNames validates the names early, because messages put them into commands for the user to paste.
func (o Options) checkNames() error {
	if problems := namevalidation.IsDNS1123Label(o.Namespace); len(problems) > 0 {
		return fmt.Errorf("invalid namespace %q: %s", o.Namespace, strings.Join(problems, "; "))
	}
	for _, name := range []string{o.Name, cmp.Or(o.Cluster, o.ServiceAccount, o.Name)} {
		if problems := namevalidation.IsDNS1123Subdomain(name); len(problems) > 0 {
			return fmt.Errorf("invalid name %q: %s", name, strings.Join(problems, "; "))
		}
	}
	return nil
}

// addCluster sets the Release's Cluster, and adds a Cluster unless an existing one fits. It never chooses a Cluster that points
// to another cluster, and it does not guess between identities.
func (b *builder) addCluster() error {
	ref := &b.Release.Spec.ClusterRef
	if ref.Name = b.Cluster; ref.Name != "" {
		return nil
	}
	var candidates []string
	for _, cluster := range b.existing.Clusters {
		hasIdentity := b.ServiceAccount == "" || cluster.Spec.ServiceAccountName == b.ServiceAccount
		if cluster.Spec.ConnectionMode == core.ConnectionInCluster && cluster.DeletionTimestamp == nil && hasIdentity {
			candidates = append(candidates, cluster.Name)
		}
	}
	ref.Name = strings.TrimSuffix(defaultCluster+"-"+b.ServiceAccount, "-")
	switch {
	case slices.Contains(candidates, ref.Name):
	case len(candidates) == 1 || len(candidates) > 1 && b.ServiceAccount != "":
		ref.Name = candidates[0]
	case len(candidates) > 1:
		return fmt.Errorf("the namespace %s has several Clusters (%s); select one with --cluster-ref or --service-account", b.Namespace, strings.Join(candidates, ", "))
	case slices.ContainsFunc(b.existing.Clusters, func(cluster core.Cluster) bool { return cluster.Name == ref.Name }):
		return fmt.Errorf("cannot create the Cluster %s, because a Cluster with that name has other settings or is being deleted; select a Cluster with --cluster-ref", ref.Name)
	default:
		b.Shared = append(b.Shared, &core.Cluster{
			TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Cluster"},
			ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: ref.Name},
			Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, ServiceAccountName: b.ServiceAccount},
		})
	}
	return nil
}

// setContent sets the Release's content, and returns the Secret for its values.
func (b *builder) setContent() (*corev1.Secret, error) {
	content := &b.Release.Spec.Content
	content.Type = cmp.Or(b.Type, core.ContentHelm)
	if content.Type != core.ContentHelm && (b.Path == "" || !b.Values.IsEmpty() || b.SkipCRDs) {
		return nil, fmt.Errorf("--type=%s requires --path, and cannot be used with values or --skip-crds, which are only for charts", content.Type)
	}
	switch content.Type {
	case core.ContentKustomize:
		content.Kustomize = &core.KustomizeContent{Path: b.Path}
	case core.ContentManifests:
		content.Manifests = &core.ManifestsContent{Paths: []string{b.Path}}
	case core.ContentAuto:
		content.Auto = &core.AutoContent{Path: b.Path}
	default:
		content.Helm = &core.HelmContent{Path: b.Path, ReleaseName: b.Name, SkipCRDs: b.SkipCRDs}
		if b.Path != "" {
			// A chart in Git rarely contains its dependencies.
			content.Helm.DependencyMode = core.DependenciesResolve
		}
		return b.setValues(content.Helm), nil
	}
	return nil, nil
}

func (b *builder) setValues(helm *core.HelmContent) (secret *corev1.Secret) {
	if b.Values.file != "" {
		secret = &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name + "-helm-values"},
			StringData: map[string]string{ValuesKey: b.Values.file},
		}
		helm.Values = []core.HelmValues{{Type: core.ValuesSecret, Secret: &core.ValuesKey{Reference: core.Reference{Name: secret.Name}}}}
	}
	for _, integer := range b.Values.integers {
		helm.Values = append(helm.Values, core.HelmValues{Type: core.ValuesSet, Set: &integer})
	}
	return secret
}
