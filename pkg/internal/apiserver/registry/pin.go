package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// pinStrategy contains the rules for writes to releases/pin.
var pinStrategy = fieldRules[core.Release]{
	name:          "pin",
	copy:          func(to, from *core.Release) { to.Pin = from.Pin },
	recordUser:    recordPinUser,
	desired:       releaseKind.desired,
	validate:      validation.ValidatePin,
	sizeLimitKind: &releaseKind,
}

// recordPinUser sets pinnedBy and pinnedAt, and ignores their values in the request body. If the pin's renderRef and reason are
// unchanged, both fields keep their stored values.
func recordPinUser(ctx context.Context, release, old *core.Release) {
	if release.Pin == nil {
		return
	}
	if old.Pin != nil && old.Pin.RenderRef == release.Pin.RenderRef && old.Pin.Reason == release.Pin.Reason {
		release.Pin = old.Pin
		return
	}
	release.Pin = &core.Pin{RenderRef: release.Pin.RenderRef, Reason: release.Pin.Reason, PinnedAt: ptr.To(metav1.Now().Rfc3339Copy())}
	if caller, ok := request.UserFrom(ctx); ok {
		release.Pin.PinnedBy = caller.GetName()
	}
}
