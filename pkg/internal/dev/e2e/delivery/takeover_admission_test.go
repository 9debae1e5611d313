package delivery

import (
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// rejectDeployments rejects each write of a Deployment that matches. It lets dry runs pass.
func rejectDeployments(a *harness.App, matches func(*appsv1.Deployment) bool) {
	a.Intercept(&appsv1.Deployment{}, func(request *admissionv1.AdmissionRequest) error {
		written := &appsv1.Deployment{}
		if err := json.Unmarshal(request.Object.Raw, written); err != nil {
			return err
		}
		if written.Name == "web" && matches(written) {
			return errors.New("the policy does not allow this Deployment")
		}
		return nil
	})
}

func TestATakeoverOfAnObjectThatViolatesAPolicy(t *testing.T) {
	a := newApp(t)
	kubectlWith(a, withSidecar(web("", "1")), "create", "--field-manager=helm")
	rejectDeployments(a, func(written *appsv1.Deployment) bool {
		return written.Spec.Template.Spec.Containers[0].Env[0].Value == "1"
	})
	deploy(a, web("", "2"))
	assert.Len(t, liveWeb(a).Spec.Template.Spec.Containers, 1)
}

func TestARemovalThatOnlyTheRealWriteRejectsWaitsForALaterSync(t *testing.T) {
	a := newApp(t)
	kubectlWith(a, withSidecar(web("", "1")), "create", "--field-manager=helm")
	var allowed atomic.Bool
	rejectDeployments(a, func(written *appsv1.Deployment) bool {
		return len(written.Spec.Template.Spec.Containers) == 1 && !allowed.Load()
	})

	deploy(a, web("", "2"))
	live := liveWeb(a)
	assert.Len(t, live.Spec.Template.Spec.Containers, 2)
	assert.Equal(t, "2", live.Spec.Template.Spec.Containers[0].Env[0].Value)
	var managers []string
	for _, entry := range live.ManagedFields {
		managers = append(managers, entry.Manager)
	}
	assert.Contains(t, managers, "helm", "Helm has its fields back")

	allowed.Store(true)
	a.Sync()
	a.AwaitReady(2)
	assert.Len(t, liveWeb(a).Spec.Template.Spec.Containers, 1)
}
