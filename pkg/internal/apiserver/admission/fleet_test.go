package admission

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestAFleetRequiresThePermissionsForItsReleases(t *testing.T) {
	const releases, lifecycle = " releases.core.convoy.kumodo.io shop/", "update|patch releases.core.convoy.kumodo.io/lifecycle shop/"
	writing := func(more ...string) []string {
		return append(needs("create"+releases, "update|patch"+releases, "delete"+releases), more...)
	}
	plain := &core.Fleet{ObjectMeta: appMeta, Spec: core.FleetSpec{ClusterSelector: &metav1.LabelSelector{}}}
	secrets := func(names ...string) func(*core.Fleet) {
		return func(obj *core.Fleet) { obj.Spec.Template.Spec.Content = secretValues(names...) }
	}
	dependsOn := func(namespace, name string) func(*core.Fleet) {
		return func(obj *core.Fleet) {
			obj.Spec.Template.Spec.DependsOn = []core.Dependency{{Namespace: namespace, Name: name}}
		}
	}
	addHook := func(obj *core.Fleet) { obj.Spec.Template.Lifecycle.PreSync = hooks("migrate") }
	addApproval := func(obj *core.Fleet) {
		obj.Spec.Rollout.Stages = []core.FleetStage{{Name: "prod", Approval: &core.ApprovalSpec{}}}
	}
	addOwner := func(obj *core.Fleet) {
		obj.OwnerReferences = []metav1.OwnerReference{{Kind: "ConfigMap", Name: "gone"}}
	}
	full, approved := modified(plain, addHook, secrets("db")), modified(plain, addApproval)

	permissionCases{
		"a plain Fleet":                  {create(plain), writing()},
		"hooks and Secrets":              {create(full), writing(lifecycle, getSecret("db"))},
		"a templated Secret":             {create(modified(plain, secrets("{{ .cluster.name }}"))), writing(getSecret(""))},
		"a templated key of a Secret":    {create(modified(plain, secrets("db/{{ .cluster.name }}"))), writing(getSecret("db"))},
		"a dependency in the namespace":  {create(modified(plain, dependsOn("", "{{ .cluster.name }}"))), writing()},
		"a dependency elsewhere":         {create(modified(plain, dependsOn("infra", "db"))), writing("get releases.core.convoy.kumodo.io infra/db")},
		"a templated name elsewhere":     {create(modified(plain, dependsOn("infra", "{{ .cluster.name }}"))), writing("get releases.core.convoy.kumodo.io infra/")},
		"a templated namespace":          {create(modified(plain, dependsOn("{{ .cluster.ns }}", "db"))), writing("get releases.core.convoy.kumodo.io /db")},
		"a suspension":                   {update(full, func(obj *core.Fleet) { obj.Spec.Suspend = true }), nil},
		"a new owner":                    {update(plain, addOwner), needs("delete" + releases)},
		"the same owner":                 {update(modified(plain, addOwner), func(obj *core.Fleet) { obj.Spec.Suspend = true }), nil},
		"a new Secret, beside the hooks": {update(full, secrets("db", "api")), writing(getSecret("api"))},
		"removing the hooks":             {update(full, func(obj *core.Fleet) { obj.Spec.Template.Lifecycle.PreSync = nil }), writing(lifecycle)},
		"a selector can create members": {
			update(full, func(obj *core.Fleet) { obj.Spec.ClusterSelector.MatchLabels = map[string]string{"a": "b"} }), writing(lifecycle, getSecret("db")),
		},
		"removing an approval":          {update(approved, func(obj *core.Fleet) { obj.Spec.Rollout.Stages = nil }), writing(lifecycle)},
		"renaming an approved stage":    {update(approved, func(obj *core.Fleet) { obj.Spec.Rollout.Stages[0].Name = "a" }), writing(lifecycle)},
		"the soak of an approved stage": {update(approved, func(obj *core.Fleet) { obj.Spec.Rollout.Stages[0].Soak = &metav1.Duration{} }), writing()},
	}.run(t)
}

func TestTheEditorOfAReleaseCannotChangeItsMembership(t *testing.T) {
	const controller, editor = "update fleets.core.convoy.kumodo.io/status shop/", "update|patch fleets.core.convoy.kumodo.io shop/web"
	label := func(key, value string) func(*core.Release) {
		return func(release *core.Release) { metav1.SetMetaDataLabel(&release.ObjectMeta, key, value) }
	}
	member := newRelease(label(core.LabelFleet, "web"), label(core.LabelFleetStage, "prod"))
	permissionCases{
		"another label":            {update(member, label("team", "a")), nil},
		"handing a Release over":   {update(newRelease(), label(core.LabelFleet, "web")), needs(editor)},
		"taking a member out":      {update(member, func(release *core.Release) { delete(release.Labels, core.LabelFleet) }), needs(editor)},
		"changing the stage":       {update(member, label(core.LabelFleetStage, "dev")), needs(controller)},
		"claiming the Fleet's UID": {create(newRelease(label(core.LabelFleetUID, "uid"))), needs(controller)},
		"claiming a candidate": {update(member, func(release *core.Release) {
			metav1.SetMetaDataAnnotation(&release.ObjectMeta, core.AnnotationFleetCandidate, "2")
		}), needs(controller)},
	}.run(t)
}
