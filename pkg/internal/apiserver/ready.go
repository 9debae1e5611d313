package apiserver

import (
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"

	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

// addReadyzChecks adds to the standard checks, which a server passes although it can neither tell who calls nor decrypt
// what is stored. A rollout would then replace the replicas that can.
func addReadyzChecks(config *genericserver.Config) error {
	self, err := clientset.NewForConfig(config.LoopbackClientConfig)
	if err != nil {
		return err
	}
	config.AddReadyzChecks(
		healthz.NamedCheck("request-header-ca", func(*http.Request) error { return checkProxyIsKnown(config) }),
		healthz.NamedCheck("releases", func(request *http.Request) error {
			_, err := self.CoreV1alpha1().Releases(metav1.NamespaceAll).List(request.Context(), metav1.ListOptions{Limit: 1})
			// Only a ready Pod gets the requests whose answers tell the administrator what to do.
			if storeerror.IsAwaitingRestore(err) {
				return nil
			}
			return err
		}),
	)
	return nil
}
