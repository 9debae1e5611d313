package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// HealthRuleSet holds health rules for those Releases of its namespace that select it.
type HealthRuleSet struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec holds the rules.
	Spec HealthRuleSetSpec `json:"spec"`
}

// +genclient
// +genclient:nonNamespaced
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalHealthRuleSet holds health rules for the Releases of any namespace that select it.
type GlobalHealthRuleSet struct {
	metav1.TypeMeta `json:",inline"`
	// Standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`
	// Spec holds the rules.
	Spec HealthRuleSetSpec `json:"spec"`
}

// HealthRuleSetSpec holds health rules.
type HealthRuleSetSpec struct {
	// Rules replace the built-in judgement of the resources that they name. The first that matches wins.
	// +optional
	// +listType=atomic
	Rules []HealthRule `json:"rules,omitempty"`
}

// HealthRule judges the objects of some resources.
type HealthRule struct {
	// APIVersion is the group and version of the resources, such as apps/v1.
	APIVersion string `json:"apiVersion"`
	// Resources are plural names, such as deployments.
	// +listType=atomic
	Resources []string `json:"resources"`
	// RuleExpression is CEL over object. True is healthy; false or an error is progressing, and degraded after the deadline.
	RuleExpression string `json:"ruleExpression"`
	// MessageExpression is CEL over object that says why it is not healthy.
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
	// Items are the HealthRuleSets.
	Items []HealthRuleSet `json:"items"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// GlobalHealthRuleSetList is a list of GlobalHealthRuleSets.
type GlobalHealthRuleSetList struct {
	metav1.TypeMeta `json:",inline"`
	// Standard list metadata.
	// +optional
	metav1.ListMeta `json:"metadata,omitempty"`
	// Items are the GlobalHealthRuleSets.
	Items []GlobalHealthRuleSet `json:"items"`
}
