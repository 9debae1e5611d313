package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LabelDefault has the value "true" on the GlobalHealthRuleSet that contains convoy's default rules.
const LabelDefault = "convoy.kumodo.io/default"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HealthRuleSet contains custom rules that decide whether objects are healthy. Releases in the same namespace select it by label,
// with spec.healthAssessment.localRuleSetSelector. Its rules take precedence over those of a GlobalHealthRuleSet.
type HealthRuleSet struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec contains the health rules.
	Spec HealthRuleSetSpec `json:"spec"`
}

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalHealthRuleSet is a cluster-scoped set of custom rules that decide whether objects are healthy. Releases in any namespace
// select it by label, with spec.healthAssessment.globalRuleSetSelector.
type GlobalHealthRuleSet struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec contains the health rules.
	Spec HealthRuleSetSpec `json:"spec"`
}

// HealthRuleSetSpec contains a list of health rules.
type HealthRuleSetSpec struct {
	// Rules is the list of health rules. A rule replaces convoy's built-in health check for the resources that it matches. If
	// several rules match an object, the first one is used.
	// +optional
	// +listType=atomic
	Rules []HealthRule `json:"rules,omitempty"`
}

// HealthRule decides whether the objects of some resources are healthy.
type HealthRule struct {
	// APIVersion is the API group and version of the resources, such as apps/v1. A * matches any part of the group or of the
	// version, as in *.example.com/*.
	APIVersion string `json:"apiVersion"`
	// Resources are the plural names of the resources, such as deployments, or * for all resources. At least one is required.
	// +listType=atomic
	Resources []string `json:"resources"`
	// RuleExpression is a CEL expression that returns true if the object is healthy, such as object.status.phase == "Online". It
	// reads the live object from the variable "object", which does not include the data of a Secret. If the expression returns
	// false or fails, the object is Progressing, and becomes Degraded when the Release's health deadline passes.
	RuleExpression string `json:"ruleExpression"`
	// MessageExpression is a CEL expression that returns a string that explains why the object is not healthy. It reads the live
	// object from the variable "object". If it is not set or fails, convoy reports a generic message.
	// +optional
	MessageExpression string `json:"messageExpression,omitempty"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HealthRuleSetList is a list of HealthRuleSets.
type HealthRuleSetList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of HealthRuleSets.
	Items []HealthRuleSet `json:"items"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalHealthRuleSetList is a list of GlobalHealthRuleSets.
type GlobalHealthRuleSetList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items is the list of GlobalHealthRuleSets.
	Items []GlobalHealthRuleSet `json:"items"`
}
