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
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

var specPath = field.NewPath("spec")

// Result is what takes the place of some Applications.
type Result struct {
	// Objects are the Clusters, the sources and the Releases, each in the order of their names.
	Objects []runtime.Object
	// Notices name what is not carried over, and what to do instead.
	Notices []string
	// Warnings are about what is carried over, and may surprise.
	Warnings []string
	// Steps are the cut-over, in order.
	Steps []Step
}

// Import translates the Applications in the files. With no namespace, the objects name none.
// Its error names each Application and field that is at fault.
func Import(files []File, namespace string) (*Result, error) {
	var read reader
	var errs []error
	for _, file := range files {
		errs = append(errs, read.readFile(file))
	}
	slices.SortStableFunc(read.applications, func(a, b *application) int { return cmp.Compare(a.Name, b.Name) })

	all := &importer{Result: Result{Notices: read.skipped}, namespace: namespace, shared: map[string]runtime.Object{}}
	var done []*translation
	for i, app := range read.applications {
		t := &translation{importer: all, app: app}
		t.translate()
		if i > 0 && read.applications[i-1].Name == app.Name {
			t.fail(field.NewPath("metadata", "name"), "it is also that of the Application in %s; import them into two namespaces", read.applications[i-1].origin)
		}
		errs, done = append(errs, t.errs...), append(done, t)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if len(done) == 0 {
		return nil, errors.New(strings.Join(append([]string{"there is no Application to import"}, read.skipped...), "\n"))
	}

	for _, key := range slices.Sorted(maps.Keys(all.shared)) {
		all.Objects = append(all.Objects, all.shared[key])
	}
	for _, t := range done {
		all.Objects = append(all.Objects, t.release)
	}
	all.Steps = all.cutOver(done)
	return &all.Result, nil
}

// importer holds what the Applications share.
type importer struct {
	Result
	namespace string
	// shared holds the Clusters and the sources by kind and name.
	shared map[string]runtime.Object
	// needs say what those refer to, which the user has to create.
	needs []string
}

// translation is the work on one Application.
type translation struct {
	*importer
	app  *application
	errs []error

	release *core.Release
	// request is nil unless the Application has an operation.
	request *core.SyncRequestSpec
	// keepers are what would bring the Application back.
	keepers []string
}

func (t *translation) translate() {
	app := t.app
	for _, path := range app.unknown {
		t.notice(field.NewPath(path), "%s", insteadOf(path))
	}
	t.release = &core.Release{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Release"},
		ObjectMeta: t.metadata(),
		Spec: core.ReleaseSpec{
			ClusterRef:        core.Reference{Name: t.cluster()},
			TargetNamespace:   app.Spec.Destination.Namespace,
			IgnoreDifferences: t.ignoreDifferences(),
			Info:              app.Spec.Info,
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

	// What is wrong with the Application would only be said again, in other words.
	if len(t.errs) == 0 {
		t.check("Release", validation.ValidateRelease(t.release))
	}
	if len(t.errs) == 0 && t.request != nil {
		t.check("operation's SyncRequest", validation.ValidateSyncRequest(t.request, t.namespace))
	}
}

func (t *translation) say(at *field.Path, format string, args []any) string {
	return fmt.Sprintf("Application %q: %s: %s", t.app.Name, at, fmt.Sprintf(format, args...))
}

func (t *translation) fail(at *field.Path, format string, args ...any) {
	t.errs = append(t.errs, fmt.Errorf("%s: %s", t.app.origin, t.say(at, format, args)))
}

func (t *translation) notice(at *field.Path, format string, args ...any) {
	t.Notices = append(t.Notices, t.say(at, format, args))
}

func (t *translation) warn(at *field.Path, format string, args ...any) {
	t.Warnings = append(t.Warnings, t.say(at, format, args))
}

// check fails the Application for what the API server would refuse in an object that was made from it.
func (t *translation) check(what string, errs field.ErrorList) {
	for _, err := range errs {
		t.errs = append(t.errs, fmt.Errorf("%s: Application %q: in its %s, %w", t.app.origin, t.app.Name, what, err))
	}
}

// unreadFields says what to do about the fields of Argo CD that the import does not read, by the ends of their paths.
var unreadFields = map[string]string{
	"initiatedBy.automated":             "a request is never automatic; set syncPolicy.automatic for syncs that are",
	"initiatedBy.username":              "the API server records who really asks for the sync",
	"sync.autoHealAttemptsCount":        "convoy counts its repairs itself, in status.objects.drift",
	"spec.sourceHydrator":               "set spec.source to the branch and the path that the hydrator writes, and import again",
	"retry.refresh":                     "a new render always takes the place of a sync that is being retried, so nothing is needed",
	"helm.skipTests":                    "test hooks are never applied, so nothing is needed",
	"helm.skipSchemaValidation":         "values are always checked against the chart's schema; mend the values, or render with a plugin",
	"helm.kubeVersion":                  "the chart sees the target's real version; render with a plugin if it must see another",
	"helm.apiVersions":                  "the chart sees the target's real APIs; render with a plugin if it must see others",
	"kustomize.kubeVersion":             "the built-in Kustomize inflates no charts; render with a plugin",
	"kustomize.apiVersions":             "the built-in Kustomize inflates no charts; render with a plugin",
	"kustomize.ignoreMissingComponents": "a missing component fails the build; list only those that exist",
	"source.name":                       "sources have no names; put it in spec.info if people need it",
	"sources.name":                      "sources have no names; put it in spec.info if people need it",
}

var index = regexp.MustCompile(`\[\d+\]`)

func insteadOf(path string) string {
	path = "." + index.ReplaceAllString(path, "")
	for end, advice := range unreadFields {
		if strings.HasSuffix(path, "."+end) {
			return advice
		}
	}
	return "this field is unknown; mend its spelling and its indentation, or set the Release's equivalent by hand"
}
