package cli

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/tree"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// foundPods is the part of a Release's tree that a user has selected.
type foundPods struct {
	nodes []*tree.Node
	// warnings say why a part of the tree could not be read.
	warnings []string
}

func (f foundPods) pods() []*corev1.Pod {
	var pods []*corev1.Pod
	for node := range tree.All(f.nodes) {
		if node.Pod != nil {
			pods = append(pods, node.Pod)
		}
	}
	return pods
}

// exists reports whether one of the selected objects exists, and can have Pods.
func (f foundPods) exists() bool {
	return slices.ContainsFunc(f.nodes, func(node *tree.Node) bool { return node.UID != "" })
}

// isOver reports whether no more containers will start: the selected objects are Jobs and Pods that have finished, or the user
// has named an object that is no longer in the tree.
func (f foundPods) isOver(isNamed bool) bool {
	return len(f.warnings) == 0 && (isNamed || len(f.nodes) > 0) && !slices.ContainsFunc(f.nodes, func(node *tree.Node) bool { return !node.Finished })
}

// explainNoPods returns nil if there are Pods.
func (f foundPods) explainNoPods(release *core.Release, object *core.ResourceSelector) error {
	subject, showTree := "release/"+release.Name, protocol.Command(release, "tree")
	if object != nil {
		subject = object.Kind + "/" + object.Name
	}
	switch {
	case len(f.pods()) > 0:
		return nil
	case len(f.warnings) > 0:
		return fmt.Errorf("cannot find the Pods of %s with your credentials: %s", subject, strings.Join(f.warnings, "; "))
	case len(f.nodes) == 0 && object != nil:
		return fmt.Errorf("%s was not found among the objects of release/%s, or below them; to list them, run: %s", subject, release.Name, showTree)
	case !slices.ContainsFunc(f.nodes, (*tree.Node).MayHavePods):
		return fmt.Errorf("%s has no workload, and so no logs; for the logs of a hook, run: %s", subject, protocol.Command(release, "hook logs"))
	case !f.exists():
		return fmt.Errorf("%s has no workload in this cluster; if the Release deploys to another cluster, name its context with --target-context; otherwise run: %s",
			subject, protocol.Command(release, "status"))
	default:
		return fmt.Errorf("%s has no Pods; to see why, run: %s", subject, showTree)
	}
}
