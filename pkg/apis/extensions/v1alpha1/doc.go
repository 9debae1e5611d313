// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.extensions.v1alpha1
// +groupName=extensions.convoy.kumodo.io

// Package v1alpha1 contains the API types for custom health rules: HealthRuleSet and GlobalHealthRuleSet.
package v1alpha1
