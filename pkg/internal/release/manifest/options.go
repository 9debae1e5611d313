package manifest

import (
	"slices"
	"strings"
)

// SyncOptions returns the items of the annotation argocd.argoproj.io/sync-options, such as Prune=false.
func SyncOptions(annotations map[string]string) []string {
	return splitList(annotations["argocd.argoproj.io/sync-options"])
}

// CompareOptions returns the items of the annotation argocd.argoproj.io/compare-options.
func CompareOptions(annotations map[string]string) []string {
	return splitList(annotations["argocd.argoproj.io/compare-options"])
}

func splitList(list string) []string {
	var found []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			found = append(found, item)
		}
	}
	return found
}

// DeletePolicy says when a hook's object is deleted, according to its annotations.
type DeletePolicy struct {
	BeforeCreation, OnSuccess, OnFailure bool
}

// DeletePolicyOf reads the hook-delete-policy annotations of Helm and Argo CD.
func DeletePolicyOf(annotations map[string]string) DeletePolicy {
	policies := splitWords(strings.ReplaceAll(annotations[helmDeletePolicy]+","+annotations[argoDeletePolicy], "-", ""))
	return DeletePolicy{
		BeforeCreation: slices.Contains(policies, "beforehookcreation"),
		OnSuccess:      slices.Contains(policies, "hooksucceeded"),
		OnFailure:      slices.Contains(policies, "hookfailed"),
	}
}

// HasHookAnnotation reports whether the annotations include the hook annotation of Helm or Argo CD.
func HasHookAnnotation(annotations map[string]string) bool {
	return annotations[helmHook] != "" || annotations[argoHook] != ""
}
