package admission

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/namespace/lifecycle"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

func TestTheErrorNamesTheMissingPermission(t *testing.T) {
	for name, c := range map[string]struct {
		request request
		denied  string
		want    string
	}{
		"a Cluster": {
			create(inCluster("own")), impersonate("own"),
			`clusters.core.convoy.kumodo.io "app" is forbidden: using ServiceAccount shop/own in a Cluster requires permission to impersonate it`,
		},
		"a source": {
			create(gitRepository(tokenAuth)), getSecret("private"),
			`gitrepositories.source.convoy.kumodo.io "app" is forbidden: sending Secret "private" to a source requires permission to get it`,
		},
		"a sync": {
			postSync(overriding(core.SyncOverrides{NoHooks: true}), withChartHooks(core.PhasePreSync)), createHookAction,
			`releases.core.convoy.kumodo.io "app" is forbidden: ` +
				`a sync that skips the Release's hooks requires permission to create releases/hookaction`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := admit(t, registeredOptions(), &fakeAuthorizer{denied: []string{c.denied}}, c.request)
			assert.EqualError(t, err, c.want+`, which user "ann" does not have; ask an administrator to grant it`)
		})
	}
}

func TestAnAuthorizerError(t *testing.T) {
	errUnavailable := errors.New("the authorizer is unavailable")
	for name, c := range map[string]struct {
		denied  []string
		wantErr error
	}{
		"fails the request if the permission was not granted": {denied: []string{impersonate("own")}, wantErr: errUnavailable},
		"is ignored if the permission was granted":            {},
	} {
		t.Run(name, func(t *testing.T) {
			host := &fakeAuthorizer{denied: c.denied, errs: map[string]error{impersonate("own"): errUnavailable}}
			assert.ErrorIs(t, admit(t, registeredOptions(), host, create(inCluster("own"))), c.wantErr)
		})
	}
}

func TestNoPluginStartsWithoutAnAuthorizer(t *testing.T) {
	registered := registeredOptions()
	for _, name := range registered.RecommendedPluginOrder {
		_, err := registered.Plugins.InitPlugin(name, nil, admission.PluginInitializers{})
		require.ErrorContains(t, err, "no authorizer", name)
	}
}

var errRejected = errors.New("rejected")

// rejectAll acts like the NamespaceLifecycle plugin does in a terminating namespace.
type rejectAll struct{ *admission.Handler }

func (rejectAll) Admit(context.Context, admission.Attributes, admission.ObjectInterfaces) error {
	return errRejected
}

func TestRequestsInATerminatingNamespace(t *testing.T) {
	hookAction := create(&core.HookAction{}).to("hookaction")
	for name, c := range map[string]struct {
		plugin  string
		request request
		wantErr error
	}{
		"a hook action is allowed":              {lifecycle.PluginName, hookAction, nil},
		"a sync request is allowed":             {lifecycle.PluginName, postSync(core.SyncRequestSpec{}), nil},
		"a new Release is rejected":             {lifecycle.PluginName, create(newRelease()), errRejected},
		"other plugins still see a hook action": {"MutatingAdmissionWebhook", hookAction, errRejected},
	} {
		t.Run(name, func(t *testing.T) {
			plugin := registeredOptions().Decorators.Decorate(rejectAll{}, c.plugin).(admission.MutationInterface)
			assert.ErrorIs(t, plugin.Admit(t.Context(), c.request.attributes(t), nil), c.wantErr)
		})
	}
}
