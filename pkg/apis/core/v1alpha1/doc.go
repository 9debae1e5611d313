// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.core.v1alpha1
// +groupName=core.convoy.kumodo.io

// Package v1alpha1 holds Releases, the Clusters that they go to, and the records that they leave.
package v1alpha1
