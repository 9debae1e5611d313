// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=dev.pullup.v1beta1
// +groupName=pullup.dev

// Package v1beta1 holds the kinds that turn events into objects. The group is Pullup's, so that its manifests apply.
package v1beta1
