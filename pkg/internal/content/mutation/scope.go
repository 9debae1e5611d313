package mutation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

var variableNames = []string{"cluster", "object", "release", "self"}

// scope is all that mutations see but the object. It holds only the entries that they may read,
// so a render depends on no label or annotation that is not among its inputs.
type scope struct {
	variables map[string]any
	inputs    map[string]string
}

func newScope(release *core.Release, cluster *core.Cluster, reads []expr.Path) scope {
	for _, read := range reads {
		if len(read) > 0 && read[0] == "self" {
			read[0] = "release"
		}
	}
	inputs := map[string]string{}
	visible := func(entries map[string]string, at ...string) map[string]string {
		seen := map[string]string{}
		for key, value := range entries {
			path := append(slices.Clip(at), key)
			if !isStamp(path) && slices.ContainsFunc(reads, func(read expr.Path) bool { return read.Covers(path...) }) {
				seen[key], inputs[strings.Join(path, ".")] = value, value
			}
		}
		return seen
	}
	ofCluster := visible(cluster.Spec.Metadata, "cluster")
	ofCluster["name"] = cluster.Name
	ofRelease := map[string]any{
		"name": release.Name, "namespace": release.Namespace,
		"labels":      visible(release.Labels, "release", "labels"),
		"annotations": visible(release.Annotations, "release", "annotations"),
	}
	return scope{variables: map[string]any{"cluster": ofCluster, "release": ofRelease, "self": ofRelease}, inputs: inputs}
}

func isStamp(path []string) bool {
	return expr.Path{"release", "annotations"}.Covers(path...) && IsStamp(path[2])
}

// IsStamp is true of an annotation that speaks to convoy or kubectl, and changes without the Release having changed. No mutation sees it.
func IsStamp(annotation string) bool {
	return strings.HasPrefix(annotation, "convoy.kumodo.io/") || annotation == corev1.LastAppliedConfigAnnotation
}
