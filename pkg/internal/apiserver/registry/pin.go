package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/utils/ptr"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
)

// pinStrategy governs releases/pin.
var pinStrategy = fieldRules[core.Release]{
	name:      "pin",
	copy:      func(to, from *core.Release) { to.Pin = from.Pin },
	sign:      signPin,
	desired:   releaseKind.desired,
	validate:  validation.ValidatePin,
	limitedAs: &releaseKind,
}

// signPin says who set a pin, and when, whatever the body claims. A write that leaves the pin as it was keeps both.
func signPin(ctx context.Context, release, old *core.Release) {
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
