package newrelease

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

// adminKinds are the kinds that Kubernetes' role admin may write, in the form that kubectl accepts.
var adminKinds = sets.New(
	"configmap", "persistentvolumeclaim", "pod", "replicationcontroller", "secret", "service", "serviceaccount",
	"daemonset.apps", "deployment.apps", "replicaset.apps", "statefulset.apps", "cronjob.batch", "job.batch",
	"horizontalpodautoscaler.autoscaling", "poddisruptionbudget.policy", "ingress.networking.k8s.io", "networkpolicy.networking.k8s.io",
	"lease.coordination.k8s.io", "role.rbac.authorization.k8s.io", "rolebinding.rbac.authorization.k8s.io",
)

// clusterAdminKinds are the kinds for which no narrower role can be written in advance. To create a ClusterRole or to bind one,
// the identity needs all the permissions in it. And kubectl cannot create a role for the kind of a CRD that is not installed yet.
var clusterAdminKinds = sets.New(
	"clusterrole.rbac.authorization.k8s.io", "clusterrolebinding.rbac.authorization.k8s.io", "customresourcedefinition.apiextensions.k8s.io",
)

// plainWord matches text that means nothing special to a shell. Kinds and namespaces come from a chart, and could be anything.
var plainWord = regexp.MustCompile(`^[\w:@./-]+$`)

// GrantCommands returns the kubectl commands that allow a user to deploy the objects and to run hooks in the Release's namespace.
func GrantCommands(user, namespace, release string, objects []manifest.Ref) []string {
	if !plainWord.MatchString(user) {
		return nil
	}
	subject, account := "--user="+user, "deployer"
	if accountNamespace, name, err := serviceaccount.SplitUsername(user); err == nil {
		subject, account = "--serviceaccount="+accountNamespace+":"+name, name
	}
	// The name is unique to the Release and the account, so that the commands do not collide with those for another Release.
	name := strings.Join([]string{"convoy", namespace, release, account}, ":")

	// otherKinds contains the kinds that admin does not cover, by namespace. The key "" is for the cluster scope.
	otherKinds := map[string]sets.Set[string]{namespace: nil}
	for _, object := range objects {
		kind := strings.ToLower(object.GroupVersionKind().GroupKind().String())
		switch {
		case clusterAdminKinds.Has(kind):
			return []string{fmt.Sprintf("kubectl create clusterrolebinding %s --clusterrole=cluster-admin %s", name, subject)}
		case !plainWord.MatchString(kind + object.Namespace):
		default:
			otherKinds[object.Namespace] = otherKinds[object.Namespace].Union(sets.New(kind).Difference(adminKinds))
		}
	}
	var commands []string
	for _, scope := range slices.Sorted(maps.Keys(otherKinds)) {
		role, inScope := "clusterrole", ""
		if scope != "" {
			role, inScope = "role", " -n "+scope
			commands = append(commands, fmt.Sprintf("kubectl create rolebinding %s:admin --clusterrole=admin %s%s", name, subject, inScope))
		}
		if kinds := sets.List(otherKinds[scope]); len(kinds) > 0 {
			commands = append(commands,
				fmt.Sprintf("kubectl create %s %s --verb=get,list,watch,create,update,patch,delete --resource=%s%s", role, name, strings.Join(kinds, ","), inScope),
				fmt.Sprintf("kubectl create %[1]sbinding %[2]s --%[1]s=%[2]s %s%s", role, name, subject, inScope))
		}
	}
	return commands
}
