// Package web tests the page of "kubectl convoy ui" in Chromium. The shared sandbox has no node, so each test decides when a
// hook's Pod exits.
package web

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/browser"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

var (
	sandbox  harness.Sandbox
	chromium *browser.Browser
)

func TestMain(m *testing.M) {
	var err error
	switch chromium, err = browser.Start(context.Background()); {
	case errors.Is(err, browser.ErrNotInstalled):
		fmt.Println("Skipping the tests of the web page:", err)
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	default:
		code := harness.Run(m, &sandbox, "--node=none")
		chromium.Stop()
		os.Exit(code)
	}
}

// Each user has the role of the same name, only in the test's namespace.
const (
	admin    = "admin"
	viewer   = "convoy-viewer"
	approver = "convoy-approver"
)

const preSync = core.PhasePreSync

type (
	hooks = []core.LifecycleHookSpec
	app   struct{ *harness.App }
)

func newApp(t *testing.T) app {
	t.Parallel()
	a := app{sandbox.NewApp(t)}
	for role, subresource := range map[string]string{admin: "releases/hookaction", viewer: "releases/treerequest", approver: "releases/approval"} {
		a.Create(&rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		})
		resource, subresource, _ := strings.Cut(subresource, "/")
		a.Eventually("the role to take effect", func() bool {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: role, ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: a.Namespace, Verb: "create", Group: core.GroupName, Resource: resource, Subresource: subresource,
			}}}
			return a.Client.Create(t.Context(), review) == nil && review.Status.Allowed
		})
	}
	a.push("one")
	return a
}

// push commits a new value of the ConfigMap "version".
func (a app) push(version string) string {
	return a.Commit(harness.Files{"app/version.yaml": harness.ConfigMap("version", version)})
}

// path returns the URL of the Release's page, relative to the overview.
func (a app) path(tab string) string {
	return "releases/" + a.Namespace + "/" + a.Name + tab
}

// open starts the page for a user, and opens a URL that is relative to the overview.
func (a app) open(user, path string, args ...string) *page {
	a.T.Helper()
	p := openPage(a.T, a.Kubeconfig, append(args, "--as="+user, "--namespace="+a.Namespace)...)
	if path != "" {
		p.visit(path)
	}
	return p
}

func blockingJob(name string) core.LifecycleHookSpec {
	hook := harness.Job(name, "true")
	hook.OnFailure = core.FailureFail
	return hook
}

func approval(name string) core.LifecycleHookSpec {
	return core.LifecycleHookSpec{Name: name, Type: core.HookApproval, Gate: true}
}
