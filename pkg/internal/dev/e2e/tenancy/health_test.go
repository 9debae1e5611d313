package tenancy

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

func TestTheDefaultRulesWaitForALoadBalancer(t *testing.T) {
	a := newApp(t)
	a.Commit(harness.Files{"app/service.yaml": `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`})
	a.Create(a.NewRelease(core.ReleaseLifecycle{}))
	a.AwaitReady(1)

	a.Edit(func(release *core.Release) {
		release.Spec.HealthAssessment.GlobalRuleSetSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"convoy.kumodo.io/default": "true"}}
	})
	a.Await("the Service to be reported as unhealthy", func(release *core.Release) bool {
		problems := release.Status.Objects.Problems
		return len(problems) == 1 && problems[0].Message == "the load balancer has no address yet"
	})

	a.MustKubectl("patch", "service", "web", "--subresource=status", `--patch={"status": {"loadBalancer": {"ingress": [{"hostname": "web.example.com"}]}}}`)
	a.AwaitReady(1)
}
