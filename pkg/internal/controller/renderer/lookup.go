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

// lookup reads the target as the Cluster's identity. A refusal is never taken for absence: a chart would make a new password.
func lookup(from *target.Target, secrets *secrets) render.Lookup {
	return func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		ref := manifest.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}
		found, err := getOrList(ctx, from, ref)
		switch {
		case err == nil:
			if ref.Is(manifest.Secret) {
				secrets.addLookedUp(found)
			}
			return found, nil
		case target.IsAbsent(err):
			return nil, nil
		case target.IsUnreachable(err) && !apierrors.IsForbidden(err):
			return nil, unreachable{fmt.Errorf("lookup: %w", err)}
		default:
			return nil, fmt.Errorf("lookup: %w", err)
		}
	}
}

func getOrList(ctx context.Context, from *target.Target, ref manifest.Ref) (map[string]any, error) {
	resource, err := from.Writer(ref)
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
