package apiserver

import (
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
)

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
