package syncer

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/release/syncplan"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// These limits keep the status and the drift checks in memory small.
const (
	maxListedFields = 10
	maxFieldLength  = 200
)

// checkDrift compares deployed objects with the cluster.
func (r *reconciler) checkDrift(ctx context.Context, step syncplan.Step) (syncplan.Outcome, error) {
	objects, err := r.withBodies(ctx, step.Objects)
	if err != nil {
		return syncplan.Outcome{}, err
	}
	applier, results := r.deployedApplier(), make([]*syncplan.DriftCheck, len(objects))
	var ofContent *apply.Applier
	if step.AcceptsContent {
		ofContent = new(r.applier(r.overrides()))
	}
	outcome := syncplan.Outcome{DriftChecks: syncplan.DriftChecks{}}
	outcome.Failures = r.forEachObject(ctx, objects, func(i int) (err error) {
		results[i], err = r.compare(ctx, applier, objects[i], ofContent)
		return err
	})
	addDriftChecks(outcome.DriftChecks, objects, results)
	return outcome, nil
}

// compare returns no result if the object kept changing during the comparison, because any edit would then look like drift.
// The previous result stays in place, and the watch event for the edit causes another check. If ofContent is set, the
// values that the current sync would apply with it are accepted.
func (r *reconciler) compare(ctx context.Context, applier apply.Applier, object manifest.Object, ofContent *apply.Applier) (*syncplan.DriftCheck, error) {
	comparison, err := applier.Compare(ctx, object)
	check := &syncplan.DriftCheck{Digest: object.Digest, Drifted: true, RunsOnce: object.RunsOnce()}
	var owner string
	if comparison.Live != nil {
		owner = comparison.Live.GetLabels()[core.LabelOwnerUID]
	}
	isOwn := owner == string(r.Release.UID)
	isLeftBehind := object.Shared && owner != "" && !isOwn
	switch {
	case apierrors.IsInvalid(err):
		// Someone has recreated the object with another value in an immutable field.
		check.Fields = []string{"/"}
	case err != nil || comparison.Raced:
		return nil, err
	case comparison.Live != nil:
		// A shared CRD keeps the labels and annotations of its former owner until a sync takes it over.
		differences := slices.DeleteFunc(comparison.Differences(), func(difference apply.Difference) bool {
			return isLeftBehind && strings.HasPrefix(difference.Field, "/metadata/")
		})
		if ofContent != nil && len(differences) > 0 {
			differences, check.Accepted = r.acceptContent(ctx, ofContent, object.Ref, comparison.Live, differences)
			check.AcceptedFor = r.Content.Number
		}
		check.Fields, check.Differences = summarize(object.Ref, differences)
		check.Drifted, check.OwnsAllFields = len(check.Fields) > 0, len(check.Accepted) == 0 && comparison.OwnsAll()
	}
	if isOwn || isLeftBehind {
		check.Fingerprint = fingerprint(apply.FingerprintOf(comparison.Live))
	}
	return check, nil
}

// summarize returns the first few fields that differ, and a digest of all the differences. The digest leaves out the values of a Secret.
func summarize(object manifest.Ref, differences []apply.Difference) (fields []string, digest string) {
	for i := range differences {
		if i < maxListedFields {
			fields = append(fields, text.TruncateTo(differences[i].Field, maxFieldLength))
		}
		if object.Is(manifest.Secret) {
			differences[i].Live, differences[i].Applied = nil, nil
		}
	}
	return fields, naming.Hash(differences)
}

// addDriftChecks adds the result of each object that has one.
func addDriftChecks(checks syncplan.DriftChecks, objects []manifest.Object, results []*syncplan.DriftCheck) {
	for i, result := range results {
		if result != nil {
			checks[objects[i].ID()] = *result
		}
	}
}

// repair applies deployed objects again. Unlike a sync, it goes on after a tier with a failure.
func (r *reconciler) repair(ctx context.Context, step syncplan.Step) (syncplan.Outcome, error) {
	objects, err := r.withBodies(ctx, step.Objects)
	if err != nil {
		return syncplan.Outcome{}, err
	}
	outcome := syncplan.Outcome{DriftChecks: syncplan.DriftChecks{}}
	if metadata := r.policy().CreateNamespace; metadata != nil && step.KeepsNamespace {
		outcome.Failures = failuresOf(r.applier(nil).EnsureNamespace(ctx, protocol.TargetNamespace(r.Release), *metadata))
	} else if metadata != nil {
		outcome.Failures = r.createNamespace(ctx)
	}
	applier := r.applierKeepingAccepted(objects)
	for tier := range tiers(objects) {
		outcome.Failures = append(outcome.Failures, r.applyTier(ctx, applier, tier, outcome.DriftChecks)...)
	}
	// An object with accepted fields still differs from the deployed render.
	for id, check := range outcome.DriftChecks {
		if earlier := r.DriftChecks[id]; len(earlier.Accepted) > 0 {
			check.OwnsAllFields, check.Accepted, check.AcceptedFor = false, earlier.Accepted, earlier.AcceptedFor
			outcome.DriftChecks[id] = check
		}
	}
	return outcome, nil
}

// deployedApplier returns the Applier for the deployed objects. withBodies must have been called.
func (r *reconciler) deployedApplier() apply.Applier {
	applier := r.applier(nil)
	applier.Autoscalers = apply.AutoscalersIn(r.deployedObjects)
	return applier
}

// withBodies returns deployed objects in full. Between syncs, their bodies are not kept in memory.
func (r *reconciler) withBodies(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	if r.deployedObjects == nil {
		content, err := r.revisions.Read(ctx, r.Release, r.Deployed.Number)
		if err != nil {
			return nil, err
		}
		r.deployedObjects = content.Objects()
	}
	wanted := sets.New[manifest.ID]()
	for _, object := range objects {
		wanted.Insert(object.ID())
	}
	return slices.DeleteFunc(slices.Clone(r.deployedObjects), func(object manifest.Object) bool { return !wanted.Has(object.ID()) }), nil
}
