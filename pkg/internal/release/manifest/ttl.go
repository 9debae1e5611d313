package manifest

import (
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var ttlField = []string{"spec", "ttlSecondsAfterFinished"}

// TakeTTL takes the time to live out of a Job, which must not expire before its outcome has been read.
// It returns the value for an annotation to hold meanwhile.
func TakeTTL(obj *unstructured.Unstructured) (string, bool) {
	ttl, found, _ := unstructured.NestedInt64(obj.Object, ttlField...)
	if !found || !RefOf(obj).Is(Job) {
		return "", false
	}
	unstructured.RemoveNestedField(obj.Object, ttlField...)
	return strconv.FormatInt(ttl, 10), true
}

// HeldTTL returns the time to live that a Job's annotation holds, or nil once the Job has been given one.
func HeldTTL(obj *unstructured.Unstructured, annotation string) *int64 {
	if _, given, _ := unstructured.NestedInt64(obj.Object, ttlField...); given || !RefOf(obj).Is(Job) {
		return nil
	}
	ttl, err := strconv.ParseInt(obj.GetAnnotations()[annotation], 10, 32)
	if err != nil {
		return nil
	}
	return &ttl
}
