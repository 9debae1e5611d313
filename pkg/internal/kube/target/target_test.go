package target

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// An object that counts as absent is created again, or is considered deleted. A cluster that counts as unreachable is
// eventually given up on when a Release is deleted. So neither function may accept too much.
func TestIsAbsentAndIsUnreachable(t *testing.T) {
	const user = `User "system:serviceaccount:shop:deployer" `
	pods, version := schema.GroupResource{Resource: "pods"}, schema.GroupVersion{Group: "example.com", Version: "v1"}
	forbidden := func(message string) error { return apierrors.NewForbidden(pods, "web", errors.New(message)) }
	transport := func(err error) error { return &url.Error{Op: "Get", URL: "https://cluster.invalid", Err: err} }
	discovery := func(err error) error { return &apiutil.ErrResourceDiscoveryFailed{version: err} }

	for name, test := range map[string]struct {
		err                         error
		wantAbsent, wantUnreachable bool
	}{
		"the object does not exist":     {err: apierrors.NewNotFound(pods, "web"), wantAbsent: true},
		"the kind is not served":        {err: &meta.NoKindMatchError{GroupKind: version.WithKind("Widget").GroupKind()}, wantAbsent: true},
		"the resource is not served":    {err: &meta.NoResourceMatchError{PartialResource: version.WithResource("widgets")}, wantAbsent: true},
		"discovery finds no such group": {err: discovery(apierrors.NewNotFound(schema.GroupResource{}, "")), wantAbsent: true},

		"the connection is refused":           {err: transport(syscall.ECONNREFUSED), wantUnreachable: true},
		"the request is aborted":              {err: transport(errAborted), wantUnreachable: true},
		"a load balancer responds with a 404": {err: transport(errors.New("HTTP status 404")), wantUnreachable: true},
		"the request times out":               {err: context.DeadlineExceeded, wantUnreachable: true},
		"the credentials are not accepted":    {err: apierrors.NewUnauthorized("Unauthorized"), wantUnreachable: true},
		"the server is unavailable":           {err: apierrors.NewServiceUnavailable("restarting"), wantUnreachable: true},
		"an aggregated API is unavailable":    {err: discovery(apierrors.NewServiceUnavailable("no endpoints")), wantUnreachable: true},
		"a permission is missing": {
			err: forbidden(user + `cannot delete resource "pods" in API group "" in the namespace "shop"`), wantUnreachable: true,
		},
		"the permission to impersonate is missing": {
			err: forbidden(user + `cannot impersonate resource "serviceaccounts" in API group "" in the namespace "shop"`), wantUnreachable: true,
		},

		"no error":                                {},
		"an admission policy denies the request":  {err: forbidden("ValidatingAdmissionPolicy 'keep' with binding 'keep' denied request: no")},
		"a quota is exceeded":                     {err: forbidden("exceeded quota: pods, requested: pods=1, used: pods=1, limited: pods=1")},
		"admission finds no ServiceAccount":       {err: forbidden(`error looking up service account shop/app: serviceaccount "app" not found`)},
		"another error quotes a denial":           {err: apierrors.NewBadRequest(user + `cannot get resource "pods"`)},
		"an admission webhook cannot be reached":  {err: apierrors.NewInternalError(transport(syscall.ECONNREFUSED))},
		"the server limits the rate of requests":  {err: apierrors.NewTooManyRequests("busy", 1)},
		"the server responds with a timeout":      {err: apierrors.NewTimeoutError("request did not complete", 1)},
		"a conflict":                              {err: apierrors.NewConflict(pods, "web", errors.New("modified"))},
		"a resourceVersion has expired":           {err: apierrors.NewResourceExpired("too old")},
		"the caller cancels before the request":   {err: context.Canceled},
		"an error only says that it is not found": {err: errors.New(`pods "web" not found`)},
	} {
		t.Run(name, func(t *testing.T) {
			for _, err := range []error{test.err, fmt.Errorf("wrapped: %w", test.err)} {
				assert.Equal(t, test.wantAbsent, IsAbsent(err), "IsAbsent(%v)", err)
				assert.Equal(t, test.wantUnreachable, IsUnreachable(err), "IsUnreachable(%v)", err)
			}
		})
	}
}
