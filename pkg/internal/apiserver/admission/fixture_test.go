package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/initializer"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/server/options"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
)

// A permission is written as "verb resource.group/subresource namespace/name". "a|b" means that either verb is enough.
const (
	updateRelease       = "update|patch releases.core.convoy.kumodo.io shop/app"
	updateLifecycle     = "update|patch releases.core.convoy.kumodo.io/lifecycle shop/app"
	createHookAction    = "create releases.core.convoy.kumodo.io/hookaction shop/app"
	impersonateDeployer = "impersonate serviceaccounts convoy-system/convoy-deployer"
)

func getSecret(name string) string   { return "get secrets shop/" + name }
func impersonate(name string) string { return "impersonate serviceaccounts shop/" + name }

var appMeta = metav1.ObjectMeta{Namespace: "shop", Name: "app"}

// request is a write by the user "ann" to the object shop/app.
type request struct {
	// old is nil for a create. For a SyncRequest, it is the Release that the request is posted to.
	obj, old    runtime.Object
	subresource string
}

func create(obj runtime.Object) request { return request{obj: obj} }

// modified returns a copy of obj with the changes applied.
func modified[T runtime.Object](obj T, changes ...func(T)) T {
	obj = obj.DeepCopyObject().(T)
	for _, change := range changes {
		change(obj)
	}
	return obj
}

func update[T runtime.Object](old T, changes ...func(T)) request {
	return request{obj: modified(old, changes...), old: old}
}

func (r request) to(subresource string) request {
	r.subresource = subresource
	return r
}

func (r request) attributes(t *testing.T) admission.Attributes {
	kinds, _, err := scheme.Scheme.ObjectKinds(r.obj)
	require.NoError(t, err)
	resource, _ := meta.UnsafeGuessKindToResource(kinds[0])
	if r.subresource == "sync" || r.subresource == "hookaction" {
		resource.Resource, r.old = "releases", nil
	}
	operation := admission.Update
	if r.old == nil {
		operation = admission.Create
	}
	return admission.NewAttributesRecord(r.obj, r.old, kinds[0], appMeta.Namespace, appMeta.Name, resource, r.subresource,
		operation, nil, false, &user.DefaultInfo{Name: "ann"})
}

// fakeAuthorizer allows everything except the denied permissions, and records each check.
type fakeAuthorizer struct {
	denied []string
	// errs are returned together with the decision about a permission.
	errs    map[string]error
	checked []string
}

func (f *fakeAuthorizer) Authorize(_ context.Context, attrs authorizer.Attributes) (authorizer.Decision, string, error) {
	if attrs.GetUser().GetName() != "ann" || !attrs.IsResourceRequest() {
		return authorizer.DecisionDeny, "", fmt.Errorf("unexpected check: %+v", attrs)
	}
	resource := schema.GroupResource{Group: attrs.GetAPIGroup(), Resource: attrs.GetResource()}.String()
	permission := fmt.Sprintf("%s %s %s/%s",
		attrs.GetVerb(), strings.TrimSuffix(resource+"/"+attrs.GetSubresource(), "/"), attrs.GetNamespace(), attrs.GetName())
	f.checked = append(f.checked, permission)
	if slices.Contains(f.denied, permission) {
		return authorizer.DecisionNoOpinion, "", f.errs[permission]
	}
	return authorizer.DecisionAllow, "", f.errs[permission]
}

// Initialize passes the authorizer to a plugin, as the API server's plugin initializer does.
func (f *fakeAuthorizer) Initialize(plugin admission.Interface) {
	if wants, ok := plugin.(initializer.WantsUnconditionalAuthorizer); ok {
		wants.SetUnconditionalAuthorizer(f)
	}
}

// storedPolicies stands in for the storage of the ReleasePolicies.
type storedPolicies struct {
	rest.Lister
	items []extensions.ReleasePolicy
	err   error
}

func (s storedPolicies) List(context.Context, *metainternalversion.ListOptions) (runtime.Object, error) {
	return &extensions.ReleasePolicyList{Items: s.items}, s.err
}

func registeredOptions() *options.AdmissionOptions {
	registered := &options.AdmissionOptions{Plugins: admission.NewPlugins()}
	Register(registered, &types.NamespacedName{Namespace: "convoy-system", Name: "convoy-deployer"}, &PolicyStore{storedPolicies{}})
	return registered
}

// admit sends a request through the mutating and the validating phase of all registered plugins.
func admit(t *testing.T, registered *options.AdmissionOptions, host *fakeAuthorizer, r request) error {
	var plugins []admission.Interface
	for _, name := range registered.RecommendedPluginOrder {
		plugin, err := registered.Plugins.InitPlugin(name, nil, host)
		require.NoError(t, err)
		plugins = append(plugins, plugin)
	}
	ctx := t.Context()
	if r.subresource == "sync" {
		ctx = WithRelease(ctx, r.old.(*core.Release))
	}
	chain, attrs := admission.NewChainHandler(plugins...), r.attributes(t)
	if err := chain.Admit(ctx, attrs, nil); err != nil {
		return err
	}
	return chain.Validate(ctx, attrs, nil)
}

type permissionCases map[string]struct {
	request         request
	wantPermissions []string
}

func needs(permissions ...string) []string { return permissions }

// run checks that each request needs exactly its wantPermissions: no other permission is checked, and the request is
// forbidden if any one of them is missing.
func (cases permissionCases) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			admitWithout := func(denied []string) error {
				return admit(t, registeredOptions(), &fakeAuthorizer{denied: denied}, c.request)
			}
			var wantChecked []string
			for _, permission := range c.wantPermissions {
				verbs, object, _ := strings.Cut(permission, " ")
				var alternatives []string
				for verb := range strings.SplitSeq(verbs, "|") {
					alternatives = append(alternatives, verb+" "+object)
				}
				wantChecked = append(wantChecked, alternatives[0])

				assert.Equal(t, metav1.StatusReasonForbidden, apierrors.ReasonForError(admitWithout(alternatives)), "without %s", permission)
				for i, only := range alternatives {
					require.NoError(t, admitWithout(slices.Delete(slices.Clone(alternatives), i, i+1)), "with %s", only)
				}
			}

			host, sent := &fakeAuthorizer{}, c.request.obj.DeepCopyObject()
			require.NoError(t, admit(t, registeredOptions(), host, c.request))
			assert.Equal(t, wantChecked, host.checked)
			assert.Equal(t, sent, c.request.obj, "admission must not modify the object")
		})
	}
}

func newRelease(changes ...func(*core.Release)) *core.Release {
	release := &core.Release{ObjectMeta: appMeta}
	release.Finalizers = []string{core.Finalizer}
	return modified(release, changes...)
}

func withLifecycle(lifecycle core.ReleaseLifecycle) func(*core.Release) {
	return func(release *core.Release) { release.Lifecycle = lifecycle }
}

// withChartHooks gives the current sync, which has been applied, a render with hooks in the given phases.
func withChartHooks(phases ...core.HookPhase) func(*core.Release) {
	return func(release *core.Release) {
		sync := core.SyncSummary{Number: 1, ChartHookPhases: phases}
		release.Status.LastAttempted, release.Status.LastApplied = &core.SyncStatus{SyncSummary: sync}, &sync
	}
}

func hooks(name string) []core.LifecycleHookSpec { return []core.LifecycleHookSpec{{Name: name}} }

// secretValues returns Helm content with a layer of values for each "secret" or "secret/key".
func secretValues(secrets ...string) core.Content {
	helm := &core.HelmContent{}
	for _, secret := range secrets {
		name, key, _ := strings.Cut(secret, "/")
		ref := &core.ValuesKey{Reference: core.Reference{Name: name}, Key: key}
		helm.Values = append(helm.Values, core.HelmValues{Type: core.ValuesSecret, Secret: ref})
	}
	return core.Content{Type: core.ContentHelm, Helm: helm}
}

func withSecretValues(secrets ...string) func(*core.Release) {
	return func(release *core.Release) { release.Spec.Content = secretValues(secrets...) }
}
