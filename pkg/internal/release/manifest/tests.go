package manifest

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// isTest reports whether an object is a test hook of Helm. Older charts use the name test-success.
func isTest(obj *unstructured.Unstructured) bool {
	events := splitWords(obj.GetAnnotations()[helmHook])
	return !isSkipped(obj) && (slices.Contains(events, "test") || slices.Contains(events, "test-success"))
}

// CopyTests returns copies of the objects that are test hooks. Call it before Prepare, which modifies the objects.
func CopyTests(objects []*unstructured.Unstructured) (tests []*unstructured.Unstructured) {
	for _, obj := range objects {
		if isTest(obj) {
			tests = append(tests, obj.DeepCopy())
		}
	}
	return tests
}

// SetTests prepares test hooks and stores them in the render. It is separate from Prepare, because a test that cannot be
// prepared must not keep the other objects from being deployed.
func (r *Render) SetTests(objects []*unstructured.Unstructured, options Options) error {
	if _, err := placeAndMutate(objects, options); err != nil {
		return err
	}
	var tests []Hook
	for _, obj := range objects {
		body, err := json.Marshal(obj.Object)
		if err != nil {
			return fmt.Errorf("%s: %w", RefOf(obj), err)
		}
		test, err := newHook(obj, Body{body}, role{events: []Event{{Phase: core.PhaseTest}}, helm: true})
		if err != nil {
			return fmt.Errorf("%s: %w", RefOf(obj), err)
		}
		tests = append(tests, test)
	}
	orderHooks(tests)
	moveAccountsBeforeTokens(tests)
	r.Tests = tests
	return nil
}
