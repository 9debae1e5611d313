// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=io.kumodo.convoy.core.v1alpha1
// +groupName=core.convoy.kumodo.io

// Package v1alpha1 contains convoy's core API types: Release, Cluster, Fleet, their records, and the request and response
// types of their subresources.
package v1alpha1
