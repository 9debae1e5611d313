package renderer

import (
	"context"
	"fmt"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// lookups implements Helm's lookup function for one render, and keeps a summary of the answers.
type lookups struct {
	cluster *target.Target
	secrets *redactor

	// mutex is needed because a lookup call can still be running after its render has ended.
	mutex   sync.Mutex
	answers []answer
}

// lookup reads from the target cluster with the Cluster's identity. A Forbidden error is never treated as "not found", because a
// chart would then generate a new password.
func (l *lookups) lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	ref := manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	found, err := getOrList(ctx, l.cluster, ref)
	switch {
	case err == nil || target.IsAbsent(err):
	case target.IsUnreachable(err) && !apierrors.IsForbidden(err):
		return nil, unreachableError{fmt.Errorf("lookup: %w", err)}
	default:
		return nil, fmt.Errorf("lookup: %w", err)
	}
	if ref.Is(manifest.Secret) {
		l.secrets.addLookedUp(found)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !slices.ContainsFunc(l.answers, func(earlier answer) bool { return earlier.ref == ref }) {
		l.answers = append(l.answers, newAnswer(ref, found))
	}
	return found, nil
}

// repeat is the lookup of a render with stand-ins. It records nothing, and finds only what the real render has asked for, so that
// no stand-in is sent to the cluster.
func (l *lookups) repeat(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	ref := manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
	l.mutex.Lock()
	wasAsked := slices.ContainsFunc(l.answers, func(earlier answer) bool { return earlier.ref == ref })
	l.mutex.Unlock()
	if !wasAsked {
		return nil, nil
	}
	return (&lookups{cluster: l.cluster, secrets: l.secrets}).lookup(ctx, apiVersion, kind, namespace, name)
}

func (l *lookups) record(release *core.Release, render *manifest.Render) revision.ClusterReads {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return recordLookups(release, render, l.answers)
}

// HaveLookupsChanged reports whether one of a stored render's lookups would now get a different answer. A lookup that fails counts
// as changed, so that the new render reports the error.
func HaveLookupsChanged(ctx context.Context, cluster *target.Target, release *core.Release, stored *revision.Rendered) bool {
	return slices.ContainsFunc(stored.Reads.Lookups, func(lookup revision.Lookup) bool {
		found, err := getOrList(ctx, cluster, lookup.Ref)
		return err != nil && !target.IsAbsent(err) || answersDifferently(release, stored, lookup, newAnswer(lookup.Ref, found))
	})
}

func getOrList(ctx context.Context, cluster *target.Target, ref manifest.Ref) (map[string]any, error) {
	if cluster == nil {
		// A restricted or offline render finds nothing.
		return nil, nil
	}
	resource, err := cluster.Writer(ref)
	if err != nil {
		return nil, err
	}
	var found runtime.Unstructured
	if ref.Name == "" {
		found, err = resource.List(ctx, metav1.ListOptions{})
	} else {
		found, err = resource.Get(ctx, ref.Name, metav1.GetOptions{})
	}
	if err != nil {
		return nil, err
	}
	return found.UnstructuredContent(), nil
}
