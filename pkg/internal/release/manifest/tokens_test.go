package manifest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// token returns the Secret a-token, which belongs to the ServiceAccount robot.
func token(annotations string) string {
	return object("Secret", "a-token", "kubernetes.io/service-account.name: robot, "+annotations, "type: kubernetes.io/service-account-token")
}

func TestATokenSecretIsAppliedAfterItsServiceAccount(t *testing.T) {
	const late = `convoy.kumodo.io/sync-wave: "2"`
	for name, test := range map[string]struct {
		token, account string
		want           []string
	}{
		"the Secret is in a later tier":              {want: []string{"0/20 ServiceAccount", "0/25 Secret"}},
		"a later ServiceAccount moves to its Secret": {account: late, want: []string{"0/20 ServiceAccount", "0/25 Secret"}},
		"an earlier ServiceAccount stays":            {token: late, want: []string{"0/20 ServiceAccount", "2/25 Secret"}},
		"a ServiceAccount that sets a strategy stays": {
			account: late + ", " + core.AnnotationSyncStrategy + ": " + string(core.WaitForHealthy), want: []string{"0/25 Secret", "2/20 ServiceAccount"},
		},
	} {
		var got []string
		for _, object := range rendered(t, token(test.token), object("ServiceAccount", "robot", test.account)).Objects {
			got = append(got, fmt.Sprintf("%d/%d %s", object.Wave, object.Tier, object.Kind))
		}
		assert.Equal(t, test.want, got, name)
	}
}

func TestATokenSecretBringsItsServiceAccountBeforeTheHooks(t *testing.T) {
	account, both := object("ServiceAccount", "robot", ""), []string{"ServiceAccount/robot", "Secret/a-token"}

	assert.Equal(t, both, dependenciesOf(t, "volumes: [{secret: {secretName: a-token}}]", token(""), account))
	assert.Equal(t, both, objectNames(EarlyObjects(rendered(t, token(`convoy.kumodo.io/apply-before-hooks: "true"`), account).Objects)))

	hook := parse(t, token(""))
	hook.SetNamespace("shop")
	assert.Equal(t, both[:1], objectNames(HookDependencies(rendered(t, account).Objects, hook)))
}

func TestAHookThatIsAServiceAccountRunsBeforeItsTokenSecret(t *testing.T) {
	const hook = "helm.sh/hook: pre-install"
	render := rendered(t, token(hook), object("Secret", "b", hook), object("ServiceAccount", "other", hook), object("ServiceAccount", "robot", hook))

	assert.Equal(t, []string{"serviceaccount/robot", "secret/a-token", "secret/b", "serviceaccount/other"}, hookNames(render))
}
