// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.source.v1alpha1
// +groupName=source.convoy.kumodo.io

// Package v1alpha1 holds the places that a Release's content comes from.
package v1alpha1
