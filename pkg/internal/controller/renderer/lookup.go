package renderer

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/convoy-release/convoy/pkg/internal/content/render"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// lookup implements Helm's lookup function. It reads from the target cluster with the Cluster's identity. A Forbidden error is
// never treated as "not found", because a chart would then generate a new password.
func lookup(cluster *target.Target, secrets *redactor) render.Lookup {
	return func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		ref := manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		found, err := getOrList(ctx, cluster, ref)
		switch {
		case err == nil:
			if ref.Is(manifest.Secret) {
				secrets.addLookedUp(found)
			}
			return found, nil
		case target.IsAbsent(err):
			return nil, nil
		case target.IsUnreachable(err) && !apierrors.IsForbidden(err):
			return nil, unreachableError{fmt.Errorf("lookup: %w", err)}
		default:
			return nil, fmt.Errorf("lookup: %w", err)
		}
	}
}

func getOrList(ctx context.Context, cluster *target.Target, ref manifest.Ref) (map[string]any, error) {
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
