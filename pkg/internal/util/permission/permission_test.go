package permission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMissing(t *testing.T) {
	const inShop, prefix = `in the namespace "shop"`, "forbidden: ada needs these permissions: "
	cannot := func(verb, resource, group, rest string) string {
		return fmt.Sprintf(`Kind a: %s is forbidden: User "ada" cannot %s resource %[1]q in API group %[3]q %s`, resource, verb, group, rest)
	}
	cannotPatch := func(resources, names string) (messages []string) {
		for resource := range strings.FieldsSeq(resources) {
			for name := range strings.FieldsSeq(names) {
				messages = append(messages, strings.Replace(cannot("patch", resource, "", inShop), " is ", fmt.Sprintf(" %q is ", name), 1))
			}
		}
		return messages
	}
	var many []string
	for letter := 'a'; letter <= 'z'; letter++ {
		many = append(many, cannot("list", string(letter), "", inShop))
	}
	for name, test := range map[string]struct {
		messages []string
		want     string
		wantKept int
	}{
		"other errors are kept": {messages: []string{`pods "a" is forbidden: exceeded quota`}, wantKept: 1},
		"each permission is listed once": {
			messages: []string{cannot("list", "secrets", "", inShop), cannot("list", "jobs", "batch", inShop), cannot("list", "secrets", "", inShop)},
			want:     prefix + "list on jobs.batch, secrets in the namespace shop",
		},
		"permissions are grouped by scope and verbs": {
			messages: []string{
				cannot("patch", "pods", "", inShop), cannot("create", "pods", "", inShop), cannot("get", "deployments/scale", "apps", inShop),
				cannot("list", "namespaces", "", "at the cluster scope"),
			},
			want: prefix + "list on namespaces at the cluster scope; create, patch on pods in the namespace shop; get on deployments.apps/scale in the namespace shop",
		},
		"the objects are named":                      {messages: cannotPatch("pods secrets", "b a"), want: prefix + "patch on pods (a, b), secrets (a, b) in the namespace shop"},
		"many objects are counted":                   {messages: cannotPatch("pods", "a b c d e"), want: prefix + "patch on pods (a, b, c, and 2 more) in the namespace shop"},
		"the objects of many resources are left out": {messages: cannotPatch("w x y z", "a"), want: prefix + "patch on w, x, y, z in the namespace shop"},
		"the authorizer's reason is shown once": {
			messages: []string{cannot("list", "pods", "", inShop+": RBAC: role not found"), cannot("list", "secrets", "", inShop+": RBAC: role not found")},
			want:     prefix + "list on pods, secrets in the namespace shop: RBAC: role not found",
		},
		"a long list is shortened": {messages: many, want: prefix + "list on a, b, c, d, e, f, g, h, i, j, k, l, and 14 more in the namespace shop"},
		"the error of another user is kept": {
			messages: []string{cannot("list", "pods", "", inShop), `forbidden: User "bob" cannot get resource "pods" in API group "" ` + inShop},
			want:     prefix + "list on pods in the namespace shop", wantKept: 1,
		},
		"a role grants more than the user has": {
			messages: []string{`clusterroles "a" is forbidden: user "ada" (groups=["a" "b"]) is attempting to grant RBAC permissions not currently held:
{APIGroups:["apps"], Resources:["deployments"], Verbs:["get" "list"]}
{APIGroups:[""], Resources:["secrets"], ResourceNames:["a"], Verbs:["get" "list"]}
{NonResourceURLs:["/metrics"], Verbs:["get" "list"]}`},
			want: prefix + "get, list on /metrics, deployments.apps, secrets (to grant this in a role or a binding)",
		},
	} {
		var missing Missing
		kept := 0
		for _, message := range test.messages {
			if !missing.Add(message) {
				kept++
			}
		}
		assert.Equal(t, test.want, missing.Describe(), name)
		assert.Equal(t, test.wantKept, kept, name)
	}
}

func TestUserIn(t *testing.T) {
	for message, want := range map[string]string{
		`lookup: secrets "a" is forbidden: User "ada" cannot get resource "secrets" in API group "" in the namespace "shop"`: "ada",
		"sync 1 failed: forbidden: system:serviceaccount:a:b needs these permissions: list on pods in the namespace shop":    "system:serviceaccount:a:b",
		`pods "a" is forbidden: exceeded quota`: "",
	} {
		assert.Equal(t, want, UserIn(message), message)
	}
}
