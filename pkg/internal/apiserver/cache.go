package apiserver

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
)

// uncached are the resources that stay out of the watch cache.
var uncached = []schema.GroupResource{
	// These are large, private, and read one at a time.
	core.Resource("releaserevisions"), core.Resource("hookruns"),
	// These seldom change, and each cache wakes an idle server once a second.
	core.Resource("clusters"), source.Resource("gitrepositories"), source.Resource("helmregistries"), source.Resource("ociregistries"),
	extensions.Resource("healthrulesets"), extensions.Resource("globalhealthrulesets"), pullup.Resource("triggers"), pullup.Resource("httpwebhooks"),
}
