package target

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// fakeHost issues tokens that consist of their audiences.
type fakeHost struct {
	audiences []string
	err       error
}

func (h fakeHost) CreateToken(_ context.Context, _ string, request *authenticationv1.TokenRequest, _ metav1.CreateOptions) (*authenticationv1.TokenRequest, error) {
	if len(request.Spec.Audiences) == 0 {
		request.Spec.Audiences = h.audiences
	}
	request.Status.Token = strings.Join(request.Spec.Audiences, ",")
	return request, h.err
}

func TestATokenIsRequestedOnlyForAnAudienceThatTheHostRejects(t *testing.T) {
	denied := apierrors.NewForbidden(corev1.Resource("serviceaccounts"), "deployer", errors.New(`User "convoy" cannot create resource "serviceaccounts/token"`))
	for name, test := range map[string]struct {
		host    fakeHost
		wantErr string
	}{
		"another audience is allowed":           {fakeHost{audiences: []string{"host"}}, ""},
		"each of the host's audiences is not":   {fakeHost{audiences: []string{"host", "eu"}}, `"eu" is an audience of the cluster that convoy runs in`},
		"unknown audiences allow nothing":       {fakeHost{}, "did not report its own audiences"},
		"a missing permission names the switch": {fakeHost{err: denied}, "set credentials.serviceAccountTokens"},
	} {
		t.Run(name, func(t *testing.T) {
			issued, err := tokenForAudience(t.Context(), test.host, &core.ServiceAccountTokenAuth{ServiceAccountName: "deployer", Audience: "eu"})
			if test.wantErr != "" {
				require.ErrorContains(t, err, test.wantErr)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, "eu", issued.Status.Token)
		})
	}
}
