package tree

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/workload"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func node(kind, name string, health core.ObjectHealth, children ...*Node) *Node {
	n := newNode(manifest.Ref{APIVersion: "apps/v1", Kind: kind, Namespace: "shop", Name: name})
	n.Health, n.Children = health, children
	return n
}

// outline writes each node as its name, with a dot for each level, "?" for unknown children, and the number of omitted children.
func outline(nodes []core.TreeNode) string {
	var words []string
	for _, n := range nodes {
		word := strings.Repeat(".", int(n.Depth)) + n.Name
		if n.ChildrenUnknown {
			word += "?"
		}
		if n.OmittedChildren > 0 {
			word += fmt.Sprint("+", n.OmittedChildren)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestChildrenAreNestedBelowTheirControllers(t *testing.T) {
	meta := func(name, controller string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{{UID: types.UID(controller), Controller: new(true)}}}
	}
	set := func(name string, replicas int32) appsv1.ReplicaSet {
		return appsv1.ReplicaSet{ObjectMeta: meta(name, "web"), Spec: appsv1.ReplicaSetSpec{Replicas: &replicas}}
	}
	pods := func(controller string) []corev1.Pod { return []corev1.Pod{{ObjectMeta: meta("pod", controller)}} }
	for name, test := range map[string]struct {
		children   workload.Children
		incomplete bool
		want       string
	}{
		"a Pod is below its ReplicaSet":          {workload.Children{ReplicaSets: []appsv1.ReplicaSet{set("old", 1), set("new", 1)}, Pods: pods("old")}, false, "web .old ..pod .new"},
		"a Pod is below its Job":                 {workload.Children{Jobs: []batchv1.Job{{ObjectMeta: meta("job", "web")}}, Pods: pods("job")}, false, "web .job ..pod"},
		"a Pod may be right below the workload":  {workload.Children{Pods: pods("web")}, false, "web .pod"},
		"an empty old ReplicaSet is left out":    {workload.Children{ReplicaSets: []appsv1.ReplicaSet{set("old", 0), set("new", 1)}}, false, "web .new"},
		"an old ReplicaSet with a Pod is listed": {workload.Children{ReplicaSets: []appsv1.ReplicaSet{set("old", 0)}, Pods: pods("old")}, false, "web .old ..pod"},
		"an error does not look like no Pods":    {workload.Children{ReplicaSets: []appsv1.ReplicaSet{set("new", 1)}}, true, "web? .new?"},
	} {
		web := node("Deployment", "web", core.ObjectHealthy)
		web.addChildren(test.children, test.incomplete, time.Now())
		nodes, _ := Flatten([]*Node{web}, 1<<20)
		assert.Equal(t, test.want, outline(nodes), name)
	}
}

func TestSelect(t *testing.T) {
	roots := []*Node{node("Deployment", "web", "", node("ReplicaSet", "web-1", "")), node("StatefulSet", "web", "")}
	for name, test := range map[string]struct {
		selector core.ResourceSelector
		want     string
	}{
		"the kind is not case-sensitive": {core.ResourceSelector{Group: "*", Kind: "deployment", Name: "web"}, "Deployment"},
		"the kind may be a plural":       {core.ResourceSelector{Group: "apps", Kind: "statefulsets", Name: "web"}, "StatefulSet"},
		"a child by its short name":      {core.ResourceSelector{Group: "*", Kind: "rs", Name: "web-1"}, "ReplicaSet"},
		"not in another group":           {core.ResourceSelector{Group: "batch", Kind: "Deployment", Name: "web"}, ""},
		"not in another namespace":       {core.ResourceSelector{Group: "*", Kind: "Deployment", Namespace: "blog", Name: "web"}, ""},
	} {
		var got string
		for _, selected := range Select(roots, test.selector) {
			got += selected.Kind
		}
		assert.Equal(t, test.want, got, name)
	}
}

func TestATreeThatIsTooLargeKeepsItsUnhealthyObjects(t *testing.T) {
	const ok, bad = core.ObjectHealthy, core.ObjectDegraded
	roots := []*Node{node("K", "a", ok, node("K", "b", ok)), node("K", "c", ok, node("K", "d", ok), node("K", "e", bad))}
	size := storedSize(&roots[1].Children[1].TreeNode)
	for fit, want := range []string{"", "c+2", "c+1 .e", "a+1 c+1 .e", "a .b c+1 .e", "a .b c .d .e"} {
		nodes, omitted := Flatten(roots, fit*size)
		assert.Equal(t, want, outline(nodes))
		assert.EqualValues(t, 5-fit, omitted)
	}
}

func TestALargeTreeFitsInTheStore(t *testing.T) {
	const limit = 1 << 20
	var roots []*Node
	for i := range 5000 {
		roots = append(roots, node("ConfigMap", fmt.Sprintf("a-name-of-an-ordinary-length-%04d", i), core.ObjectHealthy))
	}
	_, omitted := Flatten(roots, limit)
	assert.Zero(t, omitted)

	for _, root := range roots {
		root.Children = []*Node{node("Pod", root.Name, core.ObjectDegraded)}
		root.Children[0].Message = strings.Repeat("x", 300)
	}
	nodes, omitted := Flatten(roots, limit)
	assert.Len(t, nodes, 10000-int(omitted))
	assert.LessOrEqual(t, (&core.TreeResult{Nodes: nodes}).Size(), limit)
}
