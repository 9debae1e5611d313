package revision

import (
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// ClusterReads records what a render has read from the target cluster, so that convoy can find out later whether the cluster
// would now give other answers. It is not part of the render's digest.
type ClusterReads struct {
	Lookups []Lookup `json:"lookups,omitempty"`
	// OwnFields has a hash of each field of the Release's own objects, as the lookups returned them.
	OwnFields []string `json:"ownFields,omitempty"`

	Capabilities CapabilityUse `json:"capabilities,omitzero"`
	// CapabilitiesDigest is a digest of the answers to Capabilities.
	CapabilitiesDigest string `json:"capabilitiesDigest,omitempty"`
}

// Lookup is one call of Helm's lookup function. A Ref without a name is a list, which without a namespace covers all namespaces.
type Lookup struct {
	manifest.Ref
	// Digest covers the objects in the answer that are not the Release's own.
	Digest string `json:"digest"`
}

// CapabilityUse says which parts of the cluster's capabilities a render may depend on.
type CapabilityUse struct {
	KubeVersion bool `json:"kubeVersion,omitempty"`
	// AllAPIs is true if the render may depend on any API. Otherwise it depends only on whether the cluster serves APIs.
	AllAPIs bool     `json:"allAPIs,omitempty"`
	APIs    []string `json:"apis,omitempty"`
}

// IsZero reports whether the render does not depend on the capabilities.
func (u CapabilityUse) IsZero() bool {
	return !u.KubeVersion && !u.AllAPIs && len(u.APIs) == 0
}

// Add makes u cover another use too.
func (u *CapabilityUse) Add(other CapabilityUse) {
	u.KubeVersion, u.AllAPIs = u.KubeVersion || other.KubeVersion, u.AllAPIs || other.AllAPIs
	u.APIs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.APIs, other.APIs))))
}

// LookedUp reports whether the render has asked for an object, by name or as part of a list.
func (r ClusterReads) LookedUp(object manifest.Ref) bool {
	return slices.ContainsFunc(r.Lookups, func(lookup Lookup) bool {
		// Helm ignores the namespace argument for a kind that is not namespaced.
		inNamespace := lookup.Namespace == object.Namespace || object.Namespace == "" || lookup.Namespace == "" && lookup.Name == ""
		return inNamespace && (lookup.Name == "" || lookup.Name == object.Name) && lookup.Is(object.GroupVersionKind().GroupKind())
	})
}
