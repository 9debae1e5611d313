package target

import (
	"context"

	"k8s.io/client-go/rest"
)

// ForUser returns a Target that uses the credentials of a user of the kubectl plugin, and not the identity of a Cluster.
func ForUser(ctx context.Context, config *rest.Config) (*Target, error) {
	return newTarget(ctx, rest.CopyConfig(config))
}
