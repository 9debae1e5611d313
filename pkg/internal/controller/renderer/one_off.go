package renderer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/release/revision/revisionstore"
	"github.com/convoy-release/convoy/pkg/internal/util/panics"
)

// maxCapabilitiesAge lets one-off renders share a discovery, because the render of a sync would have to wait for each of them.
const maxCapabilitiesAge = 10 * time.Second

// OneOff renders a Release for a diff or for "kubectl convoy render". It runs the same job as for a sync, but waits for the
// result, and shares no state with a Renderer.
type OneOff struct {
	Config
	// Sources comes from source.NewOnDemand.
	Sources *source.Poller
	// Objects reads the ConfigMaps and Secrets that the Release refers to.
	Objects      client.Reader
	Release      *core.Release
	Cluster      *core.Cluster
	Replacements map[source.Query]Replacement
}

// Replacement is what a render reads instead of the version of a source that the Release selects. One field is set.
type Replacement struct {
	Revision string
	Files    *filetree.Download
}

// Discovery tells a render which APIs the target cluster serves. It gives no access to objects.
type Discovery interface {
	Capabilities(since time.Time) (target.Capabilities, error)
	Namespaced(schema.GroupVersionKind) (bool, error)
}

// oneOffInputs are the parts of a job that only a OneOff sets.
type oneOffInputs struct {
	replacements map[source.Query]Replacement
	// discovery is set if the job has no Target.
	discovery Discovery
	// withoutSecrets leaves every reference to a Secret empty.
	withoutSecrets bool
	// withoutKeys leaves the Secret of spec.decryption unread, so the encrypted values become placeholders.
	withoutKeys bool
}

func (j *job) discovery() Discovery {
	if j.oneOff.discovery != nil {
		return j.oneOff.discovery
	}
	return j.Target
}

// AsSync returns the render that a sync would apply. Like a sync, it reuses a stored render of the same inputs, which keeps the
// random values of a chart. current is the content of the Release's current sync.
func (o OneOff) AsSync(ctx context.Context, cluster *target.Target, revisions *revisionstore.Store, current *revision.Content) (*revision.Rendered, error) {
	j := o.newJob()
	j.Target, j.revisions, j.Current = cluster, revisions, current
	// With these, the job would return no render if the status is up to date, and would follow the options of a sync request.
	j.Release.Status.Render, j.Release.Status.Requests = nil, nil
	rendered, err := j.runOnce(ctx, j.loadOrRender)
	if err == nil && rendered.Whole != nil {
		rendered.Render, rendered.Whole = *rendered.Whole, nil
	}
	return rendered, err
}

// Restricted renders content that nobody has reviewed. The job gets no way to read a Secret, the target cluster or a stored
// render, so a feature that needs one of them fails, even if the feature knows nothing about this restriction. o.Pool must have
// no plugins, because a plugin can read the controller manager's token.
func (o OneOff) Restricted(ctx context.Context, discovery Discovery, kind core.SyncKind) (*revision.Rendered, error) {
	o.Objects = configMapsOnly{o.Objects}
	j := o.newJob()
	j.oneOff.discovery, j.oneOff.withoutSecrets = discovery, true
	return j.renderWithoutTarget(ctx, kind)
}

// Offline renders without a target cluster, so lookup finds nothing.
func (o OneOff) Offline(ctx context.Context, discovery Discovery, kind core.SyncKind) (*revision.Rendered, error) {
	j := o.newJob()
	j.oneOff.discovery = discovery
	return j.renderWithoutTarget(ctx, kind)
}

func (o OneOff) newJob() *job {
	return &job{
		downloaded: &sync.Map{},
		Renderer:   &Renderer{Config: o.Config, poller: o.Sources, references: &references{live: o.Objects}},
		Request:    Request{Release: o.Release.DeepCopy(), Cluster: o.Cluster},
		createdAt:  time.Now().Add(-maxCapabilitiesAge),
		oneOff:     oneOffInputs{replacements: o.Replacements},
	}
}

func (j *job) renderWithoutTarget(ctx context.Context, kind core.SyncKind) (*revision.Rendered, error) {
	if slices.ContainsFunc(j.contents(), func(entry core.SourceContent) bool { return entry.Content.Plugin != nil }) {
		return nil, errors.New("the Release uses a plugin, which only the controller manager runs, and only for a user who may update the Release")
	}
	j.oneOff.withoutKeys = true
	var warnings []string
	if j.oneOff.withoutSecrets {
		for _, ref := range externalInputsOf(j.Request).references {
			if ref.kind != configMapKind && ref.key != allPrivateKeys {
				warnings = append(warnings, fmt.Sprintf("%s %q was not read, so the render does not have its values", ref.kind, ref.name))
			}
		}
		j.Release.Mutations = slices.DeleteFunc(j.Release.Mutations, func(step core.Mutation) bool {
			return step.From != nil && string(step.From.Kind) == secretKind
		})
	}
	return j.runOnce(ctx, func(ctx context.Context, plan *renderPlan, secrets *redactor) (*revision.Rendered, error) {
		for _, p := range plan.parts {
			if err := j.downloadDependencies(ctx, p); err != nil {
				return nil, p.wrapError(err)
			}
		}
		rendered, err := j.renderAs(ctx, plan, secrets, kind)
		if err != nil {
			return nil, err
		}
		if len(rendered.Reads.Lookups) > 0 {
			warnings = append(warnings, "the chart calls lookup, which finds nothing in this render")
		}
		rendered.Inputs, rendered.Revision = plan.inputs(j.Release), plan.parts[0].revision
		rendered.Incomplete = rendered.Incomplete || len(warnings) > 0
		// Both the plan and the render warn about an encrypted file that they read.
		seen := map[string]bool{}
		rendered.Warnings = slices.DeleteFunc(slices.Concat(warnings, rendered.Warnings), func(warning string) bool {
			isRepeated := seen[warning]
			seen[warning] = true
			return isRepeated
		})
		return rendered, nil
	})
}

// runOnce resolves the inputs, and passes their plan to render. Its error is redacted.
func (j *job) runOnce(ctx context.Context, render func(context.Context, *renderPlan, *redactor) (*revision.Rendered, error)) (rendered *revision.Rendered, err error) {
	// The downloads stay on disk until the context is cancelled.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = panics.Catch(func() error {
		if err := j.resolveNow(ctx); err != nil {
			return err
		}
		secrets := j.newRedactor()
		plan, err := j.buildPlan(ctx)
		if err == nil {
			rendered, err = render(ctx, plan, secrets)
		}
		if err != nil {
			return errors.New(secrets.redact(err.Error()))
		}
		return nil
	})
	return rendered, err
}

// resolveNow sets the job's resolvedInputs without the polls and the watches of a Renderer.
func (j *job) resolveNow(ctx context.Context) error {
	in := &resolvedInputs{
		externalInputs: externalInputsOf(j.Request), versions: map[source.Query]source.Resolved{}, referenceValues: map[reference]referenceValue{},
	}
	j.resolvedInputs = in
	for _, ref := range in.references {
		if j.oneOff.withoutSecrets && ref.kind != configMapKind || j.oneOff.withoutKeys && ref.key == allPrivateKeys {
			continue
		}
		value, err := j.references.readLive(ctx, client.ObjectKey{Namespace: j.Release.Namespace, Name: ref.name}, ref)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading %s %q: %w", ref.kind, ref.name, err)
		}
		if err := value.missing(ref); err != nil && slices.Contains(in.required, ref) {
			return err
		}
		in.referenceValues[ref] = value
	}
	for _, query := range in.queries {
		if _, known := in.versions[query]; known {
			continue
		}
		var err error
		if replacement := j.oneOff.replacements[query]; replacement.Files != nil {
			in.versions[query] = source.Resolved{Remote: upstream.Remote{URL: j.poller.URLOf(ctx, j.Release.Namespace, query)}}
		} else if in.versions[query], err = j.poller.ResolveNow(ctx, j.Release.Namespace, withRevision(query, replacement.Revision)); err != nil {
			return err
		}
	}
	return nil
}

func withRevision(query source.Query, revision string) source.Query {
	switch {
	case revision == "":
	case query.Kind == upstream.GitRepository:
		query.Selector.Ref = upstream.Ref{Revision: revision}
	default:
		query.Selector.Version = revision
	}
	return query
}

// QueriesOf returns what a Release reads from sources for its content, its values and its mutations. The first is spec.source.
func QueriesOf(release *core.Release) []source.Query {
	return externalInputsOf(Request{Release: release}).queries
}

// IsSameRef reports whether two queries select the same branch, tag or version of the same source.
func IsSameRef(a, b source.Query) bool {
	return a.Kind == b.Kind && a.Name == b.Name && a.Selector.Name == b.Selector.Name && targetRevision(a) == targetRevision(b)
}

var errRestricted = errors.New("a restricted render can read only ConfigMaps; only a user who may update the Release gets a complete render")

// configMapsOnly is the only reader that the job of a restricted render has.
type configMapsOnly struct{ reader client.Reader }

func (r configMapsOnly) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if _, isConfigMap := into.(*corev1.ConfigMap); !isConfigMap {
		return errRestricted
	}
	return r.reader.Get(ctx, key, into, options...)
}

func (configMapsOnly) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errRestricted
}
