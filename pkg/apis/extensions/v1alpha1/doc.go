// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.extensions.v1alpha1
// +groupName=extensions.convoy.kumodo.io

// Package v1alpha1 contains the API types that extend many Releases at once: HealthRuleSet, GlobalHealthRuleSet,
// ReleasePolicy, Notifier and GlobalNotifier.
package v1alpha1
