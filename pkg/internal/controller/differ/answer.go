package differ

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/task"
	"github.com/convoy-release/convoy/pkg/internal/controller/renderer"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/release/diff"
	"github.com/convoy-release/convoy/pkg/internal/release/hookplan"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/policy"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// comparison is the work for one DiffTask.
type comparison struct {
	*differ
	release *core.Release
	// isNew is true for a member of a Fleet whose Release does not exist yet.
	isNew       bool
	destination framework.Destination
	// proposal renders the requested version.
	proposal renderer.OneOff
	result   core.DiffResult
	// masker and decrypted hide the values that SOPS has decrypted. They stay empty for a restricted render, which has no such
	// values, and in which masking would confirm a guess.
	masker    diff.Masker
	decrypted *text.Secrets
}

func (d *differ) answer(ctx context.Context, t *core.DiffTask) (*core.DiffResult, error) {
	if t.Spec.Fleet != nil {
		return d.answerForFleet(ctx, t)
	}
	release, err := d.readRelease(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.Spec.ReleaseName})
	if err != nil {
		return nil, err
	}
	if release.UID != t.Spec.ReleaseUID || release.DeletionTimestamp != nil {
		return nil, errors.New("the Release has been deleted")
	}
	return (&comparison{differ: d, release: release}).run(ctx, t)
}

func (c *comparison) run(ctx context.Context, t *core.DiffTask) (*core.DiffResult, error) {
	var err error
	switch c.destination, err = c.Scope().Destination(ctx, c.release); {
	case errors.Is(err, framework.ErrConnecting):
		return nil, task.ErrTryAgain
	case err != nil:
		return nil, err
	case c.destination.Target == nil:
		return nil, errors.New(c.destination.UnavailableReason)
	}

	request := t.Spec.Request
	replaced, others, err := selectSource(renderer.QueriesOf(c.release), request.Source)
	if err != nil {
		return nil, err
	}
	if others && t.Spec.Fleet == nil {
		c.warn("the Release also reads another ref or chart from %s, which was not replaced", replaced[0])
	}
	if c.release.Pin != nil {
		c.warn("the Release is pinned, so no other version is deployed until you run: %s", protocol.Command(c.release, "unpin"))
	}
	replacement := renderer.Replacement{Revision: request.Revision}
	if len(request.Files) > 0 {
		local := filetree.Local{Source: replaced[0].Name, Archive: bytes.NewReader(request.Files), Include: request.Include}
		if replacement.Files, err = local.Unpack(&c.config.Fetching); err != nil {
			return nil, fmt.Errorf("reading the uploaded files: %w", err)
		}
		defer replacement.Files.Close()
	}
	c.proposal = renderer.OneOff{
		Config: renderer.Config{Fetcher: c.fetcher}, Sources: c.sources, Objects: c.GetAPIReader(),
		Release: c.release, Cluster: c.destination.Cluster, Replacements: replace(replaced, replacement),
	}

	compare := c.compareRestricted
	if t.Spec.Unrestricted {
		compare = c.compareUnrestricted
	}
	next, err := compare(ctx)
	if err != nil {
		return nil, c.redactError(err)
	}
	// The revision of a render is that of spec.source.
	if c.result.Revision = request.Revision; t.Spec.Fleet != nil || request.Revision != "" && replaced[0] == source.QueryFor(c.release.Spec.Source) {
		c.result.Revision = next.Revision
	}
	if c.result.NewRender {
		c.result.Hooks, err = c.predictHooks(ctx, next)
	}
	for i, warning := range c.result.Warnings {
		c.result.Warnings[i] = c.decrypted.Redact(warning)
	}
	for i, hook := range c.result.Hooks {
		c.result.Hooks[i].Runs = c.decrypted.Redact(hook.Runs)
	}
	return &c.result, err
}

func (c *comparison) redactError(err error) error {
	if redacted := c.decrypted.Redact(err.Error()); redacted != err.Error() {
		return errors.New(redacted)
	}
	return err
}

// readRelease does not use the cache, so that a diff right after an edit of the Release shows that edit.
func (d *differ) readRelease(ctx context.Context, key client.ObjectKey) (*core.Release, error) {
	release := &core.Release{}
	return release, d.GetAPIReader().Get(ctx, key, release)
}

// selectSource returns the queries that a request replaces: the first one for the named source, and all others for the same ref.
// So values and mutations from the same branch change together with the content. others reports whether the Release reads
// anything else from that source.
func selectSource(queries []source.Query, name string) (replaced []source.Query, others bool, err error) {
	first := slices.IndexFunc(queries, func(query source.Query) bool { return name == "" || query.Name == name })
	if first < 0 {
		return nil, false, fmt.Errorf("the Release reads nothing from a source named %q; its spec.source is %s", name, queries[0])
	}
	for _, query := range queries[first:] {
		if renderer.IsSameRef(query, queries[first]) {
			replaced = append(replaced, query)
		} else if query.Kind == queries[first].Kind && query.Name == queries[first].Name {
			others = true
		}
	}
	return replaced, others, nil
}

func replace(queries []source.Query, with renderer.Replacement) map[source.Query]renderer.Replacement {
	replacements := map[source.Query]renderer.Replacement{}
	for _, query := range queries {
		replacements[query] = with
	}
	return replacements
}

// compareUnrestricted compares the render that a sync would apply with the live objects. It returns the content of that sync.
func (c *comparison) compareUnrestricted(ctx context.Context) (*revision.Content, error) {
	current, err := c.readRevision(ctx, protocol.CurrentSync(c.release).Number)
	if err != nil {
		return nil, err
	}
	successful := current
	if number := ptr.Deref(c.release.Status.LastSuccessful, core.SyncSummary{}).Number; number != current.Number {
		if successful, err = c.readRevision(ctx, number); err != nil {
			return nil, err
		}
	}
	c.proposal.Pool = c.config.Pool
	rendered, err := c.proposal.AsSync(ctx, c.destination.Target, c.revisions, current)
	if err != nil {
		return nil, err
	}
	next := c.successor(rendered, current, successful)
	decrypted := revision.DecryptedIn(next, current)
	c.masker, c.decrypted = diff.NewMasker(decrypted), text.NewSecrets(decrypted)
	c.result.NewRender = rendered.Render.Ref != current.Render.Ref
	c.result.Warnings = append(c.result.Warnings, rendered.Warnings...)
	if c.isNew {
		c.result.Objects, err = c.firstObjects(ctx, comparedObjects(next))
		return next, err
	}
	if c.result.Objects, err = c.compareWithCluster(ctx, next, comparedObjects(next)); err != nil {
		return nil, err
	}
	deletions, err := c.deletions(ctx, next)
	c.result.Objects = append(c.result.Objects, deletions...)
	return next, err
}

func (c *comparison) successor(rendered *revision.Rendered, current, successful *revision.Content) *revision.Content {
	return revision.Successor(c.release, *rendered, revision.Basis{
		Current: current, Successful: successful, Deployed: current, IsGone: func(manifest.Ref) bool { return false },
	})
}

// readRevision returns empty content for the number 0.
func (c *comparison) readRevision(ctx context.Context, number int64) (*revision.Content, error) {
	if number == 0 {
		return &revision.Content{}, nil
	}
	content, err := c.revisions.Read(ctx, c.release, number)
	if !apierrors.IsNotFound(err) {
		return content, err
	}
	if err := c.checkNoSyncHasBegun(ctx); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("the ReleaseRevision of sync %d no longer exists; to start a new sync, run: %s", number, protocol.Command(c.release, "sync"))
}

// checkNoSyncHasBegun returns task.ErrTryAgain if a sync has begun since the Release was read.
func (c *comparison) checkNoSyncHasBegun(ctx context.Context) error {
	now, err := c.readRelease(ctx, client.ObjectKeyFromObject(c.release))
	if err == nil && (now.UID != c.release.UID || protocol.CurrentSync(now).Number != protocol.CurrentSync(c.release).Number) {
		return task.ErrTryAgain
	}
	return err
}

// predictHooks uses the policies as they are now, because a sync takes new snapshots of them when it begins.
func (c *comparison) predictHooks(ctx context.Context, next *revision.Content) ([]core.PredictedHook, error) {
	var policies extensions.ReleasePolicyList
	var namespace corev1.Namespace
	if err := errors.Join(c.GetAPIReader().List(ctx, &policies), c.GetAPIReader().Get(ctx, client.ObjectKey{Name: c.release.Namespace}, &namespace)); err != nil {
		return nil, fmt.Errorf("finding the ReleasePolicies that select the Release: %w", err)
	}
	release := c.release.DeepCopy()
	release.Status.PolicySnapshots = policy.Snapshots(policy.Select(policies.Items, release, namespace.Labels))
	return hookplan.OfSync(hookplan.Input{Release: release, Cluster: c.destination.Cluster, Content: next}), nil
}

func (c *comparison) warn(format string, args ...any) {
	c.result.Warnings = append(c.result.Warnings, fmt.Sprintf(format, args...))
}
