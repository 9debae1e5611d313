package registry

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/generic"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// releaseAttributes returns the labels and fields of a Release that selectors can match.
func releaseAttributes(obj runtime.Object) (labels.Set, fields.Set, error) {
	release := obj.(*core.Release)
	return release.Labels, releaseFields(release), nil
}

func releaseFields(release *core.Release) fields.Set {
	return generic.AddObjectMetaFieldsSet(fields.Set{
		"status.ready":         strconv.FormatBool(meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionReady)),
		"status.stalled":       strconv.FormatBool(meta.IsStatusConditionTrue(release.Status.Conditions, core.ConditionStalled)),
		protocol.FieldApplying: strconv.FormatBool(protocol.IsApplying(release)),
	}, &release.ObjectMeta, true)
}

// CheckReleaseSelector rejects a field selector term that no Release could match. It is a runtime.FieldLabelConversionFunc.
func CheckReleaseSelector(field, value string) (string, string, error) {
	known := releaseFields(&core.Release{})
	switch {
	case !known.Has(field):
		return "", "", fmt.Errorf("field selector %q is not supported for Releases; use one of: %s",
			field, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	case strings.HasPrefix(field, "status.") && value != "true" && value != "false":
		return "", "", fmt.Errorf("field selector %s must be true or false, not %q", field, value)
	}
	return field, value, nil
}
