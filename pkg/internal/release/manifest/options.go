package manifest

import (
	"slices"
	"strings"
)

// SyncOptions returns the items of Argo CD's annotation sync-options, such as Prune=false.
func SyncOptions(annotations map[string]string) []string {
	return items(annotations["argocd.argoproj.io/sync-options"])
}

// CompareOptions returns the items of Argo CD's annotation compare-options.
func CompareOptions(annotations map[string]string) []string {
	return items(annotations["argocd.argoproj.io/compare-options"])
}

func items(list string) []string {
	var found []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			found = append(found, item)
		}
	}
	return found
}

// DeletePolicy is when a hook's annotations ask for the hook to be deleted.
type DeletePolicy struct {
	BeforeCreation, OnSuccess, OnFailure bool
}

// DeletePolicyOf reads Helm's and Argo CD's annotation hook-delete-policy.
func DeletePolicyOf(annotations map[string]string) DeletePolicy {
	policies := words(strings.ReplaceAll(annotations[helmDeletePolicy]+","+annotations[argoDeletePolicy], "-", ""))
	return DeletePolicy{
		BeforeCreation: slices.Contains(policies, "beforehookcreation"),
		OnSuccess:      slices.Contains(policies, "hooksucceeded"),
		OnFailure:      slices.Contains(policies, "hookfailed"),
	}
}

// IsMarkedAsHook reports whether the annotations are those of a Helm or an Argo CD hook.
func IsMarkedAsHook(annotations map[string]string) bool {
	return annotations[helmHook] != "" || annotations[argoHook] != ""
}
