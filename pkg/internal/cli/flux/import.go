// Package flux converts Flux's Kustomizations and HelmReleases to Releases, together with the Clusters and sources that they use.
package flux

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// File is a YAML or JSON file that contains Flux's objects. Name is used in messages.
type File struct {
	Name string
	Data []byte
}

// Cluster reads objects, as JSON, from a cluster in which Flux runs. If an object or its kind does not exist, the result is nil.
type Cluster interface {
	Get(kind schema.GroupKind, namespace, name string) ([]byte, error)
	List(kind schema.GroupKind, namespace string) ([][]byte, error)
}

// Input is what an import reads: either files or a cluster.
type Input struct {
	Files []File
	// Checkouts contains the files of sources, by NAME or NAMESPACE/NAME. Kustomizations are built from these files to find the
	// objects of Flux that they deploy.
	Checkouts map[string]fs.FS
	Cluster   Cluster
	// Namespace is the namespace of objects in files that have none, or the namespace to read in the cluster. If it is empty, all
	// namespaces of the cluster are read.
	Namespace string
}

// Result is the outcome of an import.
type Result struct {
	// Objects contains the Namespaces, then the Clusters and sources, and then the Releases.
	Objects []runtime.Object
	// Notices describe the fields and objects that were not imported, and what the user can do instead.
	Notices []string
	// Warnings describe settings that were imported but may not behave as the user expects.
	Warnings []string
	// Steps are the steps of the migration from Flux, in order.
	Steps []Step
}

// importer contains the state of one import.
type importer struct {
	Result
	input   Input
	errs    []error
	objects map[key]*object
	// imported are the objects that become Releases. objects also contains their parents in other namespaces.
	imported sets.Set[key]
	// patchedLate contains the Kustomizations that a build has changed after they were built themselves.
	patchedLate map[key]object
	// shared contains the Clusters and sources. Several Releases can use the same one.
	shared map[key]runtime.Object
	// builtNamespaces are the Namespaces that the Kustomizations deploy, and usedCheckouts are the keys of input.Checkouts that
	// have been built.
	builtNamespaces, usedCheckouts sets.Set[string]
	// generatorsRead contains the namespaces whose ArtifactGenerators have been read from the cluster.
	generatorsRead sets.Set[string]
	// usedSources are Flux's sources that the Releases replace.
	usedSources sets.Set[key]
	// credentialCommands copy keys of Flux's Secrets to where convoy reads them. recordCommands delete Helm's records.
	credentialCommands, recordCommands []string
}

// Import converts Flux's objects. The error lists every invalid object and field, not only the first.
func Import(input Input) (*Result, error) {
	i, err := readAndExpand(input)
	if err != nil {
		return nil, err
	}
	deployments := i.objectsOf(kindKustomization, kindHelmRelease)
	if len(deployments) == 0 {
		return nil, errors.New("no Kustomizations or HelmReleases of Flux were found")
	}
	for _, o := range deployments {
		i.imported.Insert(o.key())
	}

	var releases []runtime.Object
	namespaces := sets.New[string]()
	for _, o := range deployments {
		releases = append(releases, i.release(o))
		namespaces.Insert(o.Namespace)
	}
	for _, name := range sets.List(sets.KeySet(input.Checkouts).Difference(i.usedCheckouts)) {
		i.errs = append(i.errs, fmt.Errorf("--source %s is not used: no Kustomization reads that source, or its status already lists its objects", name))
	}
	if len(i.errs) > 0 {
		// An object that several Releases use is reported for each of them.
		slices.SortFunc(i.errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
		return nil, errors.Join(slices.CompactFunc(i.errs, func(a, b error) bool { return a.Error() == b.Error() })...)
	}

	// In a new cluster, a Release cannot be created before the Release that deploys its Namespace has synced.
	for _, name := range sets.List(namespaces.Intersection(i.builtNamespaces)) {
		i.Objects = append(i.Objects, &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, k := range slices.SortedFunc(maps.Keys(i.shared), compareKeys) {
		i.Objects = append(i.Objects, i.shared[k])
	}
	i.Objects = append(i.Objects, releases...)
	for _, o := range i.objectsOf(kindGitRepository, kindHelmRepository, kindOCIRepository) {
		if !i.usedSources.Has(o.key()) {
			i.warn(o, "metadata.name", "no imported Kustomization or HelmRelease uses this source, so it is left out")
		}
	}
	if i.Steps = i.migrationSteps(deployments); len(i.errs) > 0 {
		return nil, errors.Join(i.errs...)
	}
	i.Notices, i.Warnings = distinct(i.Notices), distinct(i.Warnings)
	return &i.Result, nil
}

// readAndExpand reads the input, and finds the nested objects. A build may patch a Kustomization that has already been built from its
// unpatched file, as the Kustomization of "flux bootstrap" often does to itself. The search then starts again with the patched object.
func readAndExpand(input Input) (*importer, error) {
	const maxPasses = 8
	patched := map[key]object{}
	for pass := 1; ; pass++ {
		i := &importer{
			input: input, objects: map[key]*object{}, imported: sets.New[key](), shared: map[key]runtime.Object{}, patchedLate: map[key]object{},
			builtNamespaces: sets.New[string](), usedCheckouts: sets.New[string](), generatorsRead: sets.New[string](), usedSources: sets.New[key](),
		}
		for _, file := range input.Files {
			i.readFile(file)
		}
		if input.Cluster != nil {
			i.readKind(kindKustomization, input.Namespace)
			i.readKind(kindHelmRelease, input.Namespace)
		}
		if len(i.errs) > 0 {
			return nil, errors.Join(i.errs...)
		}
		for k, o := range patched {
			i.objects[k] = &o
		}
		if i.expandAll(); len(i.patchedLate) == 0 {
			return i, nil
		}
		if pass == maxPasses {
			return nil, fmt.Errorf("%s is built with different specs, for example by two Kustomizations; import from the cluster instead",
				slices.MinFunc(slices.Collect(maps.Keys(i.patchedLate)), compareKeys))
		}
		maps.Copy(patched, i.patchedLate)
	}
}

// objectsOf returns the objects of some kinds that have been read so far, sorted by namespace and name.
func (i *importer) objectsOf(kinds ...string) (found []*object) {
	for _, k := range slices.SortedFunc(maps.Keys(i.objects), compareKeys) {
		if o := i.objects[k]; o != nil && slices.Contains(kinds, k.kind) {
			found = append(found, o)
		}
	}
	return found
}

func (i *importer) release(o *object) *core.Release {
	release := &core.Release{
		TypeMeta: metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: o.Namespace, Name: i.releaseName(o.key()), Labels: withoutToolKeys(o.Labels), Annotations: withoutToolKeys(o.Annotations),
		},
		Spec: core.ReleaseSpec{HealthAssessment: core.HealthAssessment{
			GlobalRuleSetSelector: &metav1.LabelSelector{MatchLabels: map[string]string{extensions.LabelDefault: "true"}},
		}},
	}
	if o.DeletionTimestamp != nil {
		i.fail(o, "metadata.deletionTimestamp", "the object is being deleted; import again when it no longer exists")
	}
	if o.Kind == kindKustomization {
		i.convertKustomization(o, release)
	} else {
		i.convertHelmRelease(o, release)
	}
	release.Spec.DependsOn = i.dependencies(o)
	i.warnAboutSecrets(o)
	// After an error, validation would only report the fields that could not be filled in.
	if len(i.errs) == 0 {
		i.addValidationErrors(o, "Release", validation.ValidateRelease(release))
	}
	return release
}

// releaseName returns the name of the Release for a Kustomization or a HelmRelease. In Flux, the two can have the same name.
func (i *importer) releaseName(k key) string {
	name := k.name
	for k.kind == kindKustomization && i.objects[key{kindHelmRelease, k.namespace, name}] != nil ||
		name != k.name && i.objects[key{kindKustomization, k.namespace, name}] != nil {
		name += "-kustomization"
	}
	return name
}

// withoutToolKeys removes the labels or annotations by which Flux, Helm and kubectl track an object.
func withoutToolKeys(entries map[string]string) map[string]string {
	kept := maps.Clone(entries)
	maps.DeleteFunc(kept, func(name, _ string) bool {
		domain, _, _ := strings.Cut(name, "/")
		return isFluxGroup(domain) || domain == "meta.helm.sh" || name == "app.kubernetes.io/managed-by" || name == corev1.LastAppliedConfigAnnotation
	})
	return kept
}

// addShared adds a Cluster or a source that was generated from an object.
func (i *importer) addShared(from *object, k key, generated runtime.Object, invalid field.ErrorList) {
	if other, exists := i.shared[k]; exists && !equality.Semantic.DeepEqual(other, generated) {
		i.fail(from, "metadata.name", "another object also becomes %s; rename one of the two", k)
	}
	i.shared[k] = generated
	i.addValidationErrors(from, k.kind, invalid)
}

func (i *importer) addValidationErrors(from *object, kind string, errs field.ErrorList) {
	for _, err := range errs {
		i.errs = append(i.errs, fmt.Errorf("%s: %s: the generated %s is invalid: %w", from.origin, from.key(), kind, err))
	}
}

func message(o *object, fieldPath, format string, args []any) string {
	return fmt.Sprintf("%s: %s: %s", o.key(), fieldPath, fmt.Sprintf(format, args...))
}

// fail records an error in a field. Any error makes the whole import fail.
func (i *importer) fail(o *object, fieldPath, format string, args ...any) {
	i.errs = append(i.errs, fmt.Errorf("%s: %s", o.origin, message(o, fieldPath, format, args)))
}

// notice records that a field was not imported.
func (i *importer) notice(o *object, fieldPath, format string, args ...any) {
	i.Notices = append(i.Notices, message(o, fieldPath, format, args))
}

// warn records that a field was imported but may not behave as the user expects.
func (i *importer) warn(o *object, fieldPath, format string, args ...any) {
	i.Warnings = append(i.Warnings, message(o, fieldPath, format, args))
}

func distinct(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
