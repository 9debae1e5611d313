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

// HookDependencies returns the objects that must exist before a hook's workload can run, in an order in which they can be created.
//
// For a Job or a Pod, these are its Namespace, its ServiceAccount with the roles and bindings, and the Secrets,
// ConfigMaps, PVCs and PriorityClass that it refers to. For a hook of another kind, they are the objects that the
// API server looks up to accept it, such as its CRD.
func HookDependencies(objects []Object, workload *unstructured.Unstructured) []Object {
	needed := sets.New(uses(workload, definitionsFor(objects, workload.GroupVersionKind().Group))...)
	pod := podSpecOf(workload)
	if pod != nil {
		needed.Insert(referencedBy(pod, workload.GetNamespace())...)
	}
	// Helm creates a chart's CRDs before it runs any hook, and a hook's command may rely on that.
	needsCRDs := pod != nil && roleOf(workload).helm
	for _, object := range objects {
		if needed.HasAny(object.Serves...) || needsCRDs && object.Is(CRD) {
			needed.Insert(object.ID())
		}
	}
	return withDependencies(objects, needed)
}

// definitionsFor returns the kinds that the CRDs of one API group define. It ignores CRDs whose Body was not loaded.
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

// EarlyObjects returns the objects that are annotated to be applied before the preSync hooks, together with their dependencies.
func EarlyObjects(objects []Object) []Object {
	early := sets.New[ID]()
	for _, object := range objects {
		if object.Early {
			early.Insert(object.ID())
		}
	}
	return withDependencies(objects, early)
}

// withDependencies returns the selected objects and their direct and indirect dependencies, sorted by tier. It adds the
// dependencies to selected.
func withDependencies(objects []Object, selected sets.Set[ID]) []Object {
	var found []Object
	for size := 0; size < selected.Len(); {
		size, found = selected.Len(), nil
		for _, object := range objects {
			if selected.Has(object.ID()) {
				found = append(found, object)
				selected.Insert(object.Uses...)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Object) int { return cmp.Compare(a.Tier, b.Tier) })
	return found
}

// uses returns the objects that the API server looks up when it receives obj. For a ServiceAccount, it also
// returns the image pull Secrets. For a token Secret, it also returns the ServiceAccount.
func uses(obj *unstructured.Unstructured, definitions definitions) []ID {
	kind, namespace := obj.GroupVersionKind().GroupKind(), obj.GetNamespace()
	used := []ID{idOf(Namespace, "", namespace), definitions[kind].crd}
	switch {
	case kind == Pod:
		used = append(used,
			idOf(ServiceAccount, namespace, stringAt(obj, "spec", "serviceAccountName")),
			idOf(PriorityClass, "", stringAt(obj, "spec", "priorityClassName")))
	case kind == ServiceAccount:
		for _, secret := range convertLeniently[corev1.ServiceAccount](obj.Object).ImagePullSecrets {
			used = append(used, idOf(Secret, namespace, secret.Name))
		}
	case kind == Secret:
		used = append(used, accountOfToken(obj))
	case isBinding(kind):
		role := ID{Group: rbacGroup, Kind: stringAt(obj, "roleRef", "kind"), Name: stringAt(obj, "roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = namespace
		}
		used = append(used, role)
	}
	return used
}

func boundServiceAccounts(obj *unstructured.Unstructured) []ID {
	if !isBinding(obj.GroupVersionKind().GroupKind()) {
		return nil
	}
	var accounts []ID
	for _, subject := range convertLeniently[rbacv1.RoleBinding](obj.Object).Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			accounts = append(accounts, idOf(ServiceAccount, cmp.Or(subject.Namespace, obj.GetNamespace()), subject.Name))
		}
	}
	return accounts
}

// convertLeniently converts unstructured fields to a typed value as far as possible, and ignores errors. The dry
// run reports invalid objects.
func convertLeniently[T any](fields map[string]any) *T {
	value := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, value)
	return value
}
