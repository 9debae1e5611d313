package apiserver

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"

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

// setFeatures turns off what pays only in a server with far more objects and readers than this one.
func setFeatures() error {
	return utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{
		// It keeps a tree of the cache for each write. Without it, the later pages of a list come from etcd.
		string(features.ListFromCacheSnapshot): false,
		// It lists everything each five minutes, to check those trees.
		string(features.DetectCacheInconsistency): false,
		// It serves priority and fairness, which is left to the host.
		string(features.SizeBasedListCostEstimate): false,
		// It compresses each event of a watch on its own, for the short way to the host.
		string(features.WatchListCompression): false,
	})
}
