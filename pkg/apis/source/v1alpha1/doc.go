// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.source.v1alpha1
// +groupName=source.convoy.kumodo.io

// Package v1alpha1 contains the API types for the sources of a Release: GitRepository, HelmRegistry and OCIRegistry.
package v1alpha1
