package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func dependenciesOf(t *testing.T, podSpec string, manifests ...string) []string {
	t.Helper()
	job := parse(t, withMetadata("Job", "name: hook, namespace: shop", "spec: {template: {spec: {"+podSpec+"}}}"))
	return objectNames(HookDependencies(rendered(t, manifests...).Objects, job))
}

func TestAHookDependsOnTheObjectsThatItsPodRefersTo(t *testing.T) {
	manifests := []string{
		object("Secret", "a", ""), object("ConfigMap", "a", ""), object("PersistentVolumeClaim", "a", ""), object("ServiceAccount", "a", ""),
		object("PriorityClass", "a", ""), object("Secret", "unused", ""), withMetadata("Secret", "name: a, namespace: other"),
	}
	for podSpec, want := range map[string][]string{
		"":                              nil,
		"serviceAccountName: a":         {"ServiceAccount/a"},
		"serviceAccount: a":             {"ServiceAccount/a"},
		"priorityClassName: a":          {"PriorityClass/a"},
		"imagePullSecrets: [{name: a}]": {"Secret/a"},
		"containers: [{envFrom: [{secretRef: {name: a}}, {configMapRef: {name: a}}]}]":     {"ConfigMap/a", "Secret/a"},
		"initContainers: [{env: [{value: b}, {valueFrom: {secretKeyRef: {name: a}}}]}]":    {"Secret/a"},
		"containers: [{env: [{valueFrom: {configMapKeyRef: {name: a}}}]}]":                 {"ConfigMap/a"},
		"volumes: [{secret: {secretName: a}}, {configMap: {name: a}}]":                     {"ConfigMap/a", "Secret/a"},
		"volumes: [{persistentVolumeClaim: {claimName: a}}]":                               {"PersistentVolumeClaim/a"},
		"volumes: [{csi: {nodePublishSecretRef: {name: a}}}]":                              {"Secret/a"},
		"volumes: [{projected: {sources: [{secret: {name: a}}, {configMap: {name: a}}]}}]": {"ConfigMap/a", "Secret/a"},
		"volumes: [{secret: {secretName: absent}}]":                                        nil,
	} {
		assert.Equal(t, want, dependenciesOf(t, podSpec, manifests...), podSpec)
	}
}

func TestAServiceAccountBringsItsRolesAndBindingsInCreationOrder(t *testing.T) {
	const late = `convoy.kumodo.io/sync-wave: "5"`
	dependencies := dependenciesOf(t, "serviceAccountName: runner",
		object("RoleBinding", "local", "", "roleRef: {kind: Role, name: local}", "subjects: [{kind: ServiceAccount, name: runner}]"),
		object("ClusterRoleBinding", "wide", "", "roleRef: {kind: ClusterRole, name: wide}", "subjects: [{kind: ServiceAccount, name: runner, namespace: shop}]"),
		object("RoleBinding", "for-a-user", "", "roleRef: {kind: Role, name: unused}", "subjects: [{kind: User, name: runner}]"),
		object("RoleBinding", "for-another-namespace", "", "roleRef: {kind: Role, name: unused}", "subjects: [{kind: ServiceAccount, name: runner, namespace: other}]"),
		object("Role", "local", late), object("Role", "unused", ""), object("ClusterRole", "wide", ""),
		object("ServiceAccount", "runner", "", "imagePullSecrets: [{name: pull}]"), object("Secret", "pull", ""), object("Namespace", "shop", late),
	)

	assert.Equal(t, []string{
		"Namespace/shop", "Secret/pull", "ServiceAccount/runner", "ClusterRole/wide", "Role/local", "ClusterRoleBinding/wide", "RoleBinding/local",
	}, dependencies)
}

func TestAPodWithoutAServiceAccountDependsOnTheBindingsOfTheDefaultAccount(t *testing.T) {
	binding := object("RoleBinding", "a", "", "roleRef: {kind: ClusterRole, name: view}", "subjects: [{kind: ServiceAccount, name: default}]")

	assert.Equal(t, []string{"RoleBinding/a"}, dependenciesOf(t, "", binding))
}

func TestDependenciesOfAHookThatIsNotAJobOrAPod(t *testing.T) {
	objects := rendered(t, object("Namespace", "shop", ""), widgetCRD("Namespaced", ""), object("Role", "a", ""), object("Secret", "a", "")).Objects
	dependencies := func(kind string, rest ...string) []string {
		return objectNames(HookDependencies(objects, parse(t, withMetadata(kind, "name: hook, namespace: shop", rest...))))
	}

	assert.Equal(t, []string{"Namespace/shop"}, dependencies("ConfigMap"))
	assert.Equal(t, []string{"Namespace/shop", "CustomResourceDefinition/widgets.example.com"}, dependencies("Widget"))
	assert.Equal(t, []string{"Namespace/shop", "Role/a"}, dependencies("RoleBinding", "roleRef: {kind: Role, name: a}"))
	assert.Equal(t, []string{"Namespace/shop", "Secret/a"}, dependencies("ServiceAccount", "imagePullSecrets: [{name: a}]"))
}

func TestEarlyObjectsIncludeTheirDependencies(t *testing.T) {
	objects := rendered(t,
		object("Widget", "a", `convoy.kumodo.io/apply-before-hooks: "true"`), object("Widget", "b", `convoy.kumodo.io/apply-before-hooks: "false"`),
		widgetCRD("Namespaced", ""), object("Namespace", "shop", ""), object("Namespace", "other", ""),
	).Objects

	assert.Equal(t, []string{"Namespace/shop", "CustomResourceDefinition/widgets.example.com", "Widget/a"}, objectNames(EarlyObjects(objects)))
}

func TestOnlyAHelmHookWithAPodDependsOnEveryCRD(t *testing.T) {
	objects := rendered(t, widgetCRD("Namespaced", "")).Objects
	dependencies := func(kind, annotations string) []string {
		return objectNames(HookDependencies(objects, parse(t, object(kind, "hook", annotations, "spec: {template: {spec: {}}}"))))
	}

	assert.Equal(t, []string{"CustomResourceDefinition/widgets.example.com"}, dependencies("Job", "helm.sh/hook: pre-install"))
	assert.Empty(t, dependencies("Job", "argocd.argoproj.io/hook: PreSync"))
	assert.Empty(t, dependencies("Job", ""))
	assert.Empty(t, HookDependencies(objects, parse(t, object("ConfigMap", "hook", "helm.sh/hook: pre-install"))))
}

func TestAnObjectCanDependOnAPreSyncHook(t *testing.T) {
	uses := func(event string) []ID {
		hook := "helm.sh/hook: " + event
		return rendered(t, object("Widget", "a", ""), object("Namespace", "shop", hook), widgetCRD("Namespaced", hook)).Objects[0].Uses
	}

	assert.Equal(t, []ID{idOf(Namespace, "", "shop"), idOf(CRD, "", "widgets.example.com")}, uses("pre-install"))
	assert.Empty(t, uses("post-install"))
}
