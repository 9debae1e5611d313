package manifest

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var ttlField = []string{"spec", "ttlSecondsAfterFinished"}

// RemoveTTL removes ttlSecondsAfterFinished from a Job, so that Kubernetes does not delete the Job before convoy has read its
// result. It returns the removed value, which the caller keeps in an annotation until then.
func RemoveTTL(obj *unstructured.Unstructured) (string, bool) {
	ttl, found, _ := unstructured.NestedInt64(obj.Object, ttlField...)
	if !found || !RefOf(obj).Is(Job) {
		return "", false
	}
	unstructured.RemoveNestedField(obj.Object, ttlField...)
	return strconv.FormatInt(ttl, 10), true
}

// DeferredTTL returns the ttlSecondsAfterFinished that was saved in the given annotation of a Job. It returns nil if no value was
// saved, or if the field has already been set on the Job.
func DeferredTTL(obj *unstructured.Unstructured, annotation string) *int64 {
	if _, isSet, _ := unstructured.NestedInt64(obj.Object, ttlField...); isSet || !RefOf(obj).Is(Job) {
		return nil
	}
	ttl, err := strconv.ParseInt(obj.GetAnnotations()[annotation], 10, 32)
	if err != nil {
		return nil
	}
	return &ttl
}
