package health

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// Object is what an Assessor needs to know about one version of a live object.
type Object struct {
	// BuiltIn is the result of the function BuiltIn.
	BuiltIn  Verdict
	Deleting bool
	// JSON is the object in the form that health rules read.
	JSON  []byte
	Cache *VerdictCache
	Hints
}

// Hints describe the states in which the health of an object cannot be told from the object alone.
type Hints struct {
	// StatusDue is set for a custom resource that has no status. It is the end of the time that the controller has to write one.
	StatusDue time.Time
	// UnusedPVCClass is the StorageClass of a PVC that is not bound, and for which no volume has been requested yet.
	UnusedPVCClass string
}

// HintsOf returns the Hints of an object that has been read at the given time.
func HintsOf(obj *unstructured.Unstructured, now time.Time) Hints {
	hints := Hints{UnusedPVCClass: unusedPVCClass(obj)}
	// The name of a group does not show whether a CRD defines it. Gateway API, for example, has a group under k8s.io.
	if len(statusOf(obj)) == 0 && !scheme.Scheme.IsGroupRegistered(obj.GroupVersionKind().Group) {
		// The period starts at the object's creation, so a restart of convoy does not start it again. The timestamp may have
		// lost up to a second, and it is in the future if the cluster's clock is ahead.
		start := obj.GetCreationTimestamp().Add(time.Second)
		if now.Before(start) {
			start = now
		}
		hints.StatusDue = start.Add(protocol.StatusGracePeriod)
	}
	return hints
}

// Discovery says which resources of a cluster have a status subresource.
type Discovery interface {
	ResourcesWithStatus(schema.GroupVersion) (map[string]bool, error)
}

// Assessor determines the health of the objects of one Release. It is used for one reconcile.
type Assessor struct {
	Rules     Rules
	Discovery Discovery

	// withStatus caches the results of Discovery. It has a nil map for a request that has failed.
	withStatus map[schema.GroupVersion]map[string]bool
}

// Assess returns the health of an object, and reports whether a rule has decided it.
func (a *Assessor) Assess(resource schema.GroupVersionResource, obj Object, budget *Budget) (verdict Verdict, byRule bool) {
	if rule := a.Rules.For(resource); rule != nil && !obj.Deleting {
		return budget.Evaluate(rule, obj.JSON, obj.Cache), true
	}
	return obj.BuiltIn, false
}

// AwaitsStatus reports whether an object looks healthy only because its controller has not written a status yet. If discovery
// fails, it assumes that the resource has a status subresource, because that costs only the grace period.
func (a *Assessor) AwaitsStatus(resource schema.GroupVersionResource, obj Object) bool {
	if obj.StatusDue.IsZero() || obj.BuiltIn.Problem != "" {
		return false
	}
	// A rule that names the resource says what a missing status means. A rule for all resources cannot know that.
	if rule := a.Rules.For(resource); rule != nil && slices.Contains(rule.Resources, resource.Resource) {
		return false
	}
	version := resource.GroupVersion()
	resources, known := a.withStatus[version]
	if !known {
		if found, err := a.Discovery.ResourcesWithStatus(version); err == nil {
			resources = found
		}
		if a.withStatus == nil {
			a.withStatus = map[schema.GroupVersion]map[string]bool{}
		}
		a.withStatus[version] = resources
	}
	return resources == nil || resources[resource.Resource]
}
