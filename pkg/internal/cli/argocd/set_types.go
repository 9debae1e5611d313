package argocd

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// secretTypeLabel has the value "cluster" on the Secrets in which Argo CD stores its clusters.
const secretTypeLabel = "argocd.argoproj.io/secret-type" //nolint:gosec // It is the key of a label.

// tree is decoded JSON whose shape is not known yet, because any string in it, including a key, can be a template.
type tree = map[string]any

type applicationSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              applicationSetSpec `json:"spec"`
	// Status is decoded separately, so that its other fields are not reported as unknown.
	Status json.RawMessage `json:"status"`

	unknownFields []string
}

type applicationSetSpec struct {
	GoTemplate        bool        `json:"goTemplate"`
	GoTemplateOptions []string    `json:"goTemplateOptions"`
	Generators        []generator `json:"generators"`
	Template          tree        `json:"template"`
	TemplatePatch     string      `json:"templatePatch"`
	SyncPolicy        struct {
		PreserveResourcesOnDeletion bool   `json:"preserveResourcesOnDeletion"`
		ApplicationsSync            string `json:"applicationsSync"`
	} `json:"syncPolicy"`
	Strategy struct {
		Type        string `json:"type"`
		RollingSync struct {
			Steps []rolloutStep `json:"steps"`
		} `json:"rollingSync"`
		// DeletionOrder needs no conversion, because a Fleet always deletes the last stage first.
		DeletionOrder string `json:"deletionOrder"`
	} `json:"strategy"`
	IgnoreApplicationDifferences []struct {
		Name              string   `json:"name"`
		JSONPointers      []string `json:"jsonPointers"`
		JQPathExpressions []string `json:"jqPathExpressions"`
	} `json:"ignoreApplicationDifferences"`
	// PreservedFields needs no conversion, because a Fleet always keeps the labels and annotations that others add to a member.
	PreservedFields json.RawMessage `json:"preservedFields"`
	// ApplyNestedSelectors affects only the matrix and merge generators.
	ApplyNestedSelectors bool `json:"applyNestedSelectors"`
}

type generator struct {
	List *struct {
		Elements     []tree `json:"elements"`
		ElementsYAML string `json:"elementsYaml"`
		Template     tree   `json:"template"`
	} `json:"list"`
	Clusters *clustersGenerator `json:"clusters"`
	// Selector filters the generated parameters.
	Selector metav1.LabelSelector `json:"selector"`
}

type clustersGenerator struct {
	Selector metav1.LabelSelector `json:"selector"`
	Values   map[string]string    `json:"values"`
	FlatList bool                 `json:"flatList"`
	Template tree                 `json:"template"`
}

type rolloutStep struct {
	MatchExpressions []metav1.LabelSelectorRequirement `json:"matchExpressions"`
	MaxUpdate        *intstr.IntOrString               `json:"maxUpdate"`
}

func (s *applicationSet) readsClusters() bool {
	return slices.ContainsFunc(s.Spec.Generators, func(g generator) bool { return g.Clusters != nil })
}

// isRolling reports whether Argo CD syncs the Applications in steps.
func (s *applicationSet) isRolling() bool {
	return s.Spec.Strategy.Type == "RollingSync" && len(s.Spec.Strategy.RollingSync.Steps) > 0
}

// clusterSecret is a cluster of Argo CD. The key config, which contains the credentials, is never read.
type clusterSecret struct {
	metav1.ObjectMeta `json:"metadata"`
	Data              struct {
		Name    []byte `json:"name"`
		Server  []byte `json:"server"`
		Project []byte `json:"project"`
	} `json:"data"`
	StringData struct {
		Name    string `json:"name"`
		Server  string `json:"server"`
		Project string `json:"project"`
	} `json:"stringData"`
}
