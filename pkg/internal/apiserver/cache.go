package apiserver

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// uncachedResources are the resources that have no watch cache.
var uncachedResources = []schema.GroupResource{
	// These objects are large, may contain secrets, and are read one at a time.
	core.Resource("releaserevisions"), core.Resource("hookruns"), core.Resource("difftasks"), core.Resource("treetasks"),
	// Only the controller manager keeps a watch on these.
	core.Resource("fleets"), core.Resource("fleetrevisions"),
	// These objects rarely change, and each watch cache wakes an idle server once a second.
	core.Resource("clusters"), source.Resource("gitrepositories"), source.Resource("helmregistries"), source.Resource("ociregistries"),
	extensions.Resource("healthrulesets"), extensions.Resource("globalhealthrulesets"), extensions.Resource("releasepolicies"),
	extensions.Resource("notifiers"), extensions.Resource("globalnotifiers"), extensions.Resource("notificationqueues"),
	pullup.Resource("triggers"), pullup.Resource("httpwebhooks"),
}

// largeResources are the uncached resources that are too large to be listed again and again.
var largeResources = []schema.GroupResource{core.Resource("releaserevisions"), core.Resource("hookruns"), core.Resource("fleetrevisions")}
