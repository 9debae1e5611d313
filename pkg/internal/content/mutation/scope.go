package mutation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/expr"
)

var variableNames = []string{"cluster", "object", "release", "self"}

// scope contains the variables that mutations can use, except "object". It includes only the labels, annotations and Cluster
// metadata that the mutations may read, so a render cannot depend on an entry that is not among its inputs.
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
	visible := func(entries map[string]string, prefix ...string) map[string]string {
		seen := map[string]string{}
		for key, value := range entries {
			path := append(slices.Clip(prefix), key)
			if !isControlAnnotationPath(path) && slices.ContainsFunc(reads, func(read expr.Path) bool { return read.Covers(path...) }) {
				seen[key], inputs[strings.Join(path, ".")] = value, value
			}
		}
		return seen
	}
	clusterVariables := visible(cluster.Spec.Metadata, "cluster")
	clusterVariables["name"] = cluster.Name
	releaseVariables := map[string]any{
		"name": release.Name, "namespace": release.Namespace,
		"labels":      visible(release.Labels, "release", "labels"),
		"annotations": visible(release.Annotations, "release", "annotations"),
	}
	return scope{variables: map[string]any{"cluster": clusterVariables, "release": releaseVariables, "self": releaseVariables}, inputs: inputs}
}

func isControlAnnotationPath(path []string) bool {
	return expr.Path{"release", "annotations"}.Covers(path...) && IsControlAnnotation(path[2])
}

// IsControlAnnotation reports whether an annotation is used by convoy or kubectl for its own purposes. Such an annotation can change although
// the Release's configuration has not changed, so it is hidden from mutations.
func IsControlAnnotation(annotation string) bool {
	return strings.HasPrefix(annotation, "convoy.kumodo.io/") || annotation == corev1.LastAppliedConfigAnnotation
}
