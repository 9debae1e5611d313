package manifest

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

const rbacGroup = rbacv1.GroupName

func isBinding(kind schema.GroupKind) bool {
	return kind.Group == rbacGroup && (kind.Kind == "RoleBinding" || kind.Kind == "ClusterRoleBinding")
}

// Needs returns the objects that a hook's workload cannot run without, in an order in which they can be created:
// its Namespace, its ServiceAccount with roles and bindings, and the Secrets, ConfigMaps, claims and PriorityClass that it names.
// A hook of another kind needs what the target looks up for it, such as its CRD.
func Needs(objects []Object, workload *unstructured.Unstructured) []Object {
	needed := sets.New(uses(workload, definitionsFor(objects, workload.GroupVersionKind().Group))...)
	pod := podSpecOf(workload)
	if pod != nil {
		needed.Insert(namedBy(pod, workload.GetNamespace())...)
	}
	// Helm creates a chart's CRDs before it runs any hook, and a hook's command may count on that.
	needsCRDs := pod != nil && roleOf(workload).helm
	for _, object := range objects {
		if needed.HasAny(object.Serves...) || needsCRDs && object.Is(CRD) {
			needed.Insert(object.ID())
		}
	}
	return withUsed(objects, needed)
}

// definitionsFor reads the CRDs of one group. Those whose bodies were not loaded are left out.
func definitionsFor(objects []Object, group string) definitions {
	var crds []*unstructured.Unstructured
	for _, object := range objects {
		if _, itsGroup, _ := strings.Cut(object.Name, "."); itsGroup == group && object.Is(CRD) {
			if crd, err := object.Decode(); err == nil {
				crds = append(crds, crd)
			}
		}
	}
	return definitionsIn(crds)
}

// Early returns the objects that are applied before the preSync hooks, and those without which they cannot be.
func Early(objects []Object) []Object {
	early := sets.New[ID]()
	for _, object := range objects {
		if object.Early {
			early.Insert(object.ID())
		}
	}
	return withUsed(objects, early)
}

func withUsed(objects []Object, chosen sets.Set[ID]) []Object {
	var found []Object
	for size := 0; size < chosen.Len(); {
		size, found = chosen.Len(), nil
		for _, object := range objects {
			if chosen.Has(object.ID()) {
				found = append(found, object)
				chosen.Insert(object.Uses...)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Object) int { return cmp.Compare(a.Tier, b.Tier) })
	return found
}

// uses lists what the target looks up when it is sent the object, and a ServiceAccount's pull Secrets.
func uses(obj *unstructured.Unstructured, definitions definitions) []ID {
	kind, namespace := obj.GroupVersionKind().GroupKind(), obj.GetNamespace()
	used := []ID{idOf(Namespace, "", namespace), definitions[kind].crd}
	switch {
	case kind == Pod:
		used = append(used,
			idOf(ServiceAccount, namespace, stringAt(obj, "spec", "serviceAccountName")),
			idOf(PriorityClass, "", stringAt(obj, "spec", "priorityClassName")))
	case kind == ServiceAccount:
		for _, secret := range typed[corev1.ServiceAccount](obj.Object).ImagePullSecrets {
			used = append(used, idOf(Secret, namespace, secret.Name))
		}
	case isBinding(kind):
		role := ID{Group: rbacGroup, Kind: stringAt(obj, "roleRef", "kind"), Name: stringAt(obj, "roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = namespace
		}
		used = append(used, role)
	}
	return used
}

func serves(obj *unstructured.Unstructured) []ID {
	if !isBinding(obj.GroupVersionKind().GroupKind()) {
		return nil
	}
	var accounts []ID
	for _, subject := range typed[rbacv1.RoleBinding](obj.Object).Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			accounts = append(accounts, idOf(ServiceAccount, cmp.Or(subject.Namespace, obj.GetNamespace()), subject.Name))
		}
	}
	return accounts
}

// typed reads as much of a value as has the right shape. The dry run is what reports the rest.
func typed[T any](fields map[string]any) *T {
	value := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, value)
	return value
}
