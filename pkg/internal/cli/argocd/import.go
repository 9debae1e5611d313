package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var specPath = field.NewPath("spec")

// Result is the outcome of an import.
type Result struct {
	// Objects contains the Clusters and sources, sorted by kind and name, followed by the Releases and the Fleets, each sorted by name.
	Objects []runtime.Object
	// Notices describe the fields and objects that were not imported, and what the user can do instead.
	Notices []string
	// Warnings describe settings that were imported but may not behave as the user expects.
	Warnings []string
	// Steps are the steps of the migration from Argo CD, in order.
	Steps []Step
}

// Import converts the Applications and ApplicationSets in the files. If namespace is empty, the resulting objects have no
// namespace. The error lists every invalid Application and field, not only the first. An ApplicationSet that cannot be converted
// is skipped with notices, so that its Applications can be imported instead.
func Import(files []File, namespace string) (*Result, error) {
	var input reader
	var errs []error
	for _, file := range files {
		errs = append(errs, input.readFile(file))
	}
	slices.SortStableFunc(input.applications, func(a, b *application) int { return cmp.Compare(a.Name, b.Name) })

	if !slices.ContainsFunc(input.sets, (*applicationSet).readsClusters) {
		for _, secret := range input.clusters {
			input.skip("Secret", secret.Name)
		}
	}

	all := &importer{Result: Result{Notices: input.skipped}, namespace: namespace, shared: map[string]runtime.Object{}}
	var translations []*translation
	for i, app := range input.applications {
		t := &translation{importer: all, app: app}
		t.translate()
		if i > 0 && input.applications[i-1].Name == app.Name {
			t.fail(field.NewPath("metadata", "name"), "another Application has the same name (%s); "+
				"import the two Applications separately, into different namespaces", input.applications[i-1].origin)
		}
		errs, translations = append(errs, t.errs...), append(translations, t)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	sets := all.convertSets(&input)
	if len(translations)+len(sets) == 0 {
		summary := "no Argo CD Applications found in the input"
		if len(input.sets) > 0 {
			summary = "no ApplicationSet in the input can be converted to a Fleet; " + importApplicationsInstead
		}
		return nil, errors.New(strings.Join(append([]string{summary}, all.Notices...), "\nskipped "))
	}

	for _, key := range slices.Sorted(maps.Keys(all.shared)) {
		all.Objects = append(all.Objects, all.shared[key])
	}
	for _, t := range translations {
		all.Objects = append(all.Objects, t.release)
	}
	for _, set := range sets {
		all.Objects = append(all.Objects, set.fleet)
	}
	all.Steps = all.migrationSteps(translations, sets)
	return &all.Result, nil
}

// importer contains the state that is shared by all Applications of one import.
type importer struct {
	Result
	namespace string
	// shared contains the Clusters and sources, keyed by kind and name. Several Releases can use the same Cluster or source.
	shared map[string]runtime.Object
	// credentialCommands are the kubectl commands that create the Secrets and ConfigMaps to which the shared objects refer. The
	// user must run these commands.
	credentialCommands []string
}

// translation contains the state of the conversion of one Application.
type translation struct {
	*importer
	app  *application
	errs []error

	release *core.Release
	// request is nil unless the Application has an operation.
	request *core.SyncRequestSpec
	// managers describe the objects that manage the Application, such as an ApplicationSet, and that would recreate it.
	managers []string
	// omissions are the notices about fields without which the Release may render other objects than the Application does.
	omissions []string
}

func (t *translation) translate() {
	app := t.app
	for _, path := range app.unknownFields {
		if strings.HasPrefix(path, "spec.source") && !withoutEffectOnRender.MatchString(path) {
			t.omit(field.NewPath(path), adviceForField(path))
		} else {
			t.notice(field.NewPath(path), "%s", adviceForField(path))
		}
	}
	t.release = &core.Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"},
		ObjectMeta: t.metadata(),
		Spec: core.ReleaseSpec{
			ClusterRef:        core.Reference{Name: t.cluster()},
			TargetNamespace:   app.Spec.Destination.Namespace,
			IgnoreDifferences: t.ignoreDifferences(),
			Info:              app.Spec.Info,
			// Argo CD always checks the health of kinds such as Ingress and ExternalSecret, and its waves wait for them.
			HealthAssessment: core.HealthAssessment{
				GlobalRuleSetSelector: &metav1.LabelSelector{MatchLabels: map[string]string{extensions.LabelDefault: "true"}},
			},
		},
	}
	spec, sources := &t.release.Spec, t.sourcesOf(app.Spec.Source, app.Spec.Sources, specPath)
	if contents := t.contents(sources); len(contents) > 0 {
		spec.Source, spec.Content, spec.Additional = contents[0].Source, contents[0].Content, contents[1:]
	}
	t.setPolicies(spec)
	if app.Operation != nil {
		t.request = t.syncRequest(sources)
	}

	// Validate the results only if the Application had no errors. Otherwise the validation would report the same problems again.
	if len(t.errs) == 0 {
		t.addValidationErrors("Release", validation.ValidateRelease(t.release))
	}
	if len(t.errs) == 0 && t.request != nil {
		t.addValidationErrors("SyncRequest", validation.ValidateSyncRequest(t.request, t.namespace))
	}
}

func (t *translation) message(fldPath *field.Path, format string, args []any) string {
	return fmt.Sprintf("Application %q: %s: %s", t.app.Name, fldPath, fmt.Sprintf(format, args...))
}

// fail records an error in a field. Any error makes the whole import fail.
func (t *translation) fail(fldPath *field.Path, format string, args ...any) {
	t.errs = append(t.errs, fmt.Errorf("%s: %s", t.app.origin, t.message(fldPath, format, args)))
}

// notice records that a field was not imported.
func (t *translation) notice(fldPath *field.Path, format string, args ...any) {
	t.Notices = append(t.Notices, t.message(fldPath, format, args))
}

// omit records that a field was not imported, although it can change the rendered objects.
func (t *translation) omit(fldPath *field.Path, advice string) {
	t.notice(fldPath, "%s", advice)
	t.omissions = append(t.omissions, t.Notices[len(t.Notices)-1])
}

// warn records that a field was imported but may not behave as the user expects.
func (t *translation) warn(fldPath *field.Path, format string, args ...any) {
	t.Warnings = append(t.Warnings, t.message(fldPath, format, args))
}

// addValidationErrors records the errors for which the API server would reject an object that was generated from the Application.
func (t *translation) addValidationErrors(kind string, errs field.ErrorList) {
	for _, err := range errs {
		t.errs = append(t.errs, fmt.Errorf("%s: Application %q: the generated %s is invalid: %w", t.app.origin, t.app.Name, kind, err))
	}
}

// unsupportedFields contains advice for the Argo CD fields that the importer does not read. Each key is a suffix of a field path,
// without list indexes.
var unsupportedFields = map[string]string{
	"initiatedBy.automated":             "a sync request cannot be marked as automated; for automatic syncs, set spec.syncPolicy.automatic in the Release",
	"initiatedBy.username":              "the API server records the user who requests the sync; no action is needed",
	"sync.autoHealAttemptsCount":        "convoy keeps its own count of drift repairs in status.objects.drift; no action is needed",
	"spec.sourceHydrator":               "the source hydrator is not supported; set spec.source to the branch and path that the hydrator writes to, and import again",
	"retry.refresh":                     "convoy always stops retrying a sync when there is a new render; no action is needed",
	"helm.skipTests":                    "convoy never applies Helm test hooks; no action is needed",
	"helm.kubeVersion":                  "convoy always passes the Kubernetes version of the target cluster to the chart; to use another version, render the chart with a plugin",
	"helm.apiVersions":                  "convoy always passes the API versions of the target cluster to the chart; to use other API versions, render the chart with a plugin",
	"kustomize.kubeVersion":             "convoy's built-in Kustomize does not support helmCharts; to use them, render with a plugin",
	"kustomize.apiVersions":             "convoy's built-in Kustomize does not support helmCharts; to use them, render with a plugin",
	"kustomize.ignoreMissingComponents": "in convoy, a missing component always fails the build; list only components that exist",
	"source.name":                       "the sources of a Release have no display names; to keep the name, add it to spec.info in the Release",
	"sources.name":                      "the sources of a Release have no display names; to keep the name, add it to spec.info in the Release",
}

var (
	listIndex = regexp.MustCompile(`\[\d+\]`)
	// withoutEffectOnRender matches the unsupported fields of a source that do not change the objects of a successful render.
	withoutEffectOnRender = regexp.MustCompile(`^spec\.source(s\[\d+\])?\.(name|helm\.skipTests|kustomize\.ignoreMissingComponents)$`)
)

func adviceForField(path string) string {
	path = "." + listIndex.ReplaceAllString(path, "")
	for suffix, advice := range unsupportedFields {
		if strings.HasSuffix(path, "."+suffix) {
			return advice
		}
	}
	return "unknown field; check its spelling and indentation, or set the equivalent field in the Release manually"
}
