package apiserver

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

// addReadyzChecks adds checks that the server can authenticate clients and decrypt stored objects. The standard checks pass even
// if it can do neither, and a rollout would then replace working replicas with broken replicas.
func addReadyzChecks(config *genericserver.Config) error {
	self, err := clientset.NewForConfig(config.LoopbackClientConfig)
	if err != nil {
		return err
	}
	config.AddReadyzChecks(
		healthz.NamedCheck("request-header-ca", func(*http.Request) error { return checkRequestHeaderCALoaded(config) }),
		healthz.NamedCheck("releases", func(request *http.Request) error {
			_, err := self.CoreV1alpha1().Releases(metav1.NamespaceAll).List(request.Context(), metav1.ListOptions{Limit: 1})
			// Stay ready while waiting for a restore. Only a ready Pod receives requests, and the error in the response tells the
			// administrator what to do.
			if storeerror.IsAwaitingRestore(err) {
				return nil
			}
			return err
		}),
	)
	return nil
}
