package newrelease

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

func TestGrantCommands(t *testing.T) {
	const (
		account = "system:serviceaccount:shop:ci"
		admin   = "kubectl create rolebinding convoy:shop:app:ci:admin --clusterrole=admin --serviceaccount=shop:ci -n "
		verbs   = " --verb=get,list,watch,create,update,patch,delete"
	)
	for name, test := range map[string]struct {
		user, objects string
		want          []string
	}{
		"admin covers the usual kinds in each namespace": {account, "[{apiVersion: apps/v1, kind: Deployment, namespace: web}]", []string{admin + "shop", admin + "web"}},
		"other kinds get a role": {account, "[{apiVersion: example.com/v1, kind: Widget, namespace: shop}, {apiVersion: v1, kind: Namespace}]", []string{
			"kubectl create clusterrole convoy:shop:app:ci" + verbs + " --resource=namespace",
			"kubectl create clusterrolebinding convoy:shop:app:ci --clusterrole=convoy:shop:app:ci --serviceaccount=shop:ci",
			admin + "shop",
			"kubectl create role convoy:shop:app:ci" + verbs + " --resource=widget.example.com -n shop",
			"kubectl create rolebinding convoy:shop:app:ci --role=convoy:shop:app:ci --serviceaccount=shop:ci -n shop",
		}},
		"a ClusterRole needs cluster-admin": {"ada", "[{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}]", []string{
			"kubectl create clusterrolebinding convoy:shop:app:deployer --clusterrole=cluster-admin --user=ada",
		}},
		"a chart cannot put shell syntax into a command": {account, "[{apiVersion: v1, kind: 'A;b', namespace: shop}, {apiVersion: v1, kind: Pod, namespace: $(a)}]", []string{admin + "shop"}},
		"nor can a user name":                            {"a b", "[]", nil},
	} {
		assert.Equal(t, test.want, GrantCommands(test.user, "shop", "app", parse[[]manifest.Ref](t, test.objects)), name)
	}
}
