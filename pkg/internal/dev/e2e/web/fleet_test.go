package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	stagingColumn    = `[id="stage:staging"]`
	productionColumn = `[id="stage:production"]`
)

func TestAFleetIsPromotedApprovedRejectedAndRolledBack(t *testing.T) {
	a := newApp(t)
	a.AddCluster("staging")
	a.AddCluster("production-eu")
	a.AddCluster("production-us")
	staging, production := harness.Stage("staging"), harness.Stage("production")
	staging.Soak, production.Approval = &metav1.Duration{Duration: time.Hour}, &core.ApprovalSpec{}
	obj := a.NewFleet(core.ReleaseLifecycle{}, staging, production)
	obj.Spec.Prune, obj.Spec.Template.Spec.SyncPolicy.CreateNamespace = true, &core.NamespaceMetadata{}
	obj.Spec.Template.Spec.TargetNamespace = a.Namespace[len(a.Namespace)-5:] + "-{{ .cluster.name }}"
	a.Create(obj)

	p := a.open(admin, "fleets")
	p.follow("tbody a", "app")
	p.see(stagingColumn, "Soaking", "candidate 1", "Soak ends in 59m")
	p.see(productionColumn+" li", "production-eu", "Pending")
	promote := func() {
		p.begin(stagingColumn, "Promote")
		p.see("dialog", "This ends the soak")
		p.confirm("urgent", "is promoted in stage staging")
	}
	promote()
	p.seeDenied(".approval", "Approve", "You need permission to create fleets/approval")

	decider := a.open(approver, "approvals")
	// The members of this stage do not exist yet.
	decider.see(".approval", "Changes on Cluster production-eu", "2 to create", "Hooks that will run")
	decider.begin(".approval", "Approve")
	decider.confirm("", "is approved for stage production")
	p.see(productionColumn, "2 of 2 passed")

	a.push("two")
	p.see(stagingColumn, "Soaking", "candidate 2")
	promote()
	decider.visit("approvals")
	decider.see(".approval", "Stage production would go from candidate 1", "to candidate 2", "Changes on Cluster production-eu", "+ value: two", "urgent")
	decider.follow(".approval a", "Show each Cluster")
	decider.choose("#cluster", "production-us")
	decider.see(".change", "-production-us/version", "+ value: two")
	decider.visit("approvals")
	decider.begin(".approval", "Reject")
	decider.confirm("untested", "is rejected for stage production")
	p.see("#candidates tr", "Candidate 2", "production Rejected", "untested")

	p.begin(stagingColumn, "Roll back")
	p.confirm("slow", "stage staging is returning to candidate 1")
	p.see(stagingColumn+" li", "Passed", "candidate 1")

	a.MustKubectl("label", "clusters.core.convoy.kumodo.io", "production-eu", "production-us", harness.StageLabel+"-")
	p.see("#others li", "Orphaned")
	decider.visit("approvals")
	decider.begin(".approval", "Approve")
	decider.see("dialog", "will be deleted", "--members --changes")
	decider.confirm("closed", "the changes of members are approved")
	p.seeNo("#others")
	assert.Len(t, a.Fleet().Status.Members, 1)

	p.follow(stagingColumn + " li a")
	p.see("#status", "Fleet app")
}
