// +k8s:deepcopy-gen=package
// +k8s:openapi-gen=true
// +k8s:openapi-model-package=dev.pullup.v1beta1
// +groupName=pullup.dev

// Package v1beta1 contains the API types that turn webhook events into Kubernetes objects. They use Pullup's API group, so
// that manifests written for Pullup can be applied to convoy.
package v1beta1
