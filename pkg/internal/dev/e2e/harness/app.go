package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	convoyscheme "github.com/convoy-release/convoy/pkg/generated/clientset/scheme"
	"github.com/convoy-release/convoy/pkg/internal/controller/framework/shard"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// These are the names of the Cluster and the GitRepository that NewApp creates.
const (
	ClusterName    = "local"
	RepositoryName = "files"
)

// App is the namespace of one test. The namespace contains a Cluster, a GitRepository and, after the test creates it, a Release.
type App struct {
	*Sandbox
	T         *testing.T
	Namespace string
	// Name is the name of the Release that the methods work on.
	Name string

	workloads *workloadLog
}

// NewApp creates a namespace and a Git repository for a test.
func (s *Sandbox) NewApp(t *testing.T) *App {
	t.Helper()
	return s.NewAppIn(t, shard.Shard{})
}

// NewAppIn is like NewApp, but chooses a namespace that belongs to a shard.
func (s *Sandbox) NewAppIn(t *testing.T, own shard.Shard) *App {
	t.Helper()
	a := &App{Sandbox: s, T: t, Name: "app"}
	for a.Namespace == "" || !own.Owns(a.Namespace) {
		a.Namespace = naming.Name(t.Name()[:min(len(t.Name()), 40)], rand.String(5))
	}
	require.NoError(t, s.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Namespace}}))
	require.NoError(t, os.MkdirAll(a.repository(), 0o755))
	a.Git("init", "--initial-branch=main")
	a.Create(&core.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: ClusterName},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster, Metadata: map[string]string{"region": "eu"}},
	})
	a.Create(&source.GitRepository{
		ObjectMeta: metav1.ObjectMeta{Name: RepositoryName},
		Spec:       source.GitRepositorySpec{URL: s.GitURL + "/" + a.Namespace},
	})
	a.workloads = watchWorkloads(a)
	a.awaitSetup()
	return a
}

// awaitSetup waits until the controllers have seen the objects that a Release refers to. A controller has a separate watch for
// each kind, so it could otherwise see the test's first Release before these objects.
func (a *App) awaitSetup() {
	a.T.Helper()
	var cluster core.Cluster
	var repository source.GitRepository
	read := func(name string, obj client.Object) bool { return a.Client.Get(a.T.Context(), a.Key(name), obj) == nil }
	a.Eventually("the controllers to see the new namespace", func() bool {
		return read("default", &corev1.ServiceAccount{}) &&
			read(ClusterName, &cluster) && cluster.Status.Reachable &&
			read(RepositoryName, &repository) && repository.Status.ObservedGeneration > 0
	})
}

// AwaitAPI waits until each of convoy's API groups responds. After a restart, kube-apiserver marks each APIService as available
// at a different time.
func (a *App) AwaitAPI() {
	a.T.Helper()
	for _, version := range convoyscheme.Scheme.PrioritizedVersionsAllGroups() {
		if version.Group != "" {
			a.Eventually(version.String()+" to respond", func() bool {
				_, err := a.Kube.Discovery().ServerResourcesForGroupVersion(version.String())
				return err == nil
			})
		}
	}
}

// Named returns a copy of the App whose methods work on the Release with the given name.
func (a *App) Named(name string) *App {
	other := *a
	other.Name = name
	return &other
}

// Key returns the key of an object in the App's namespace.
func (a *App) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: a.Namespace, Name: name}
}

// Create creates an object in the App's namespace.
func (a *App) Create(obj client.Object) {
	a.T.Helper()
	obj.SetNamespace(a.Namespace)
	require.NoError(a.T, a.Client.Create(a.T.Context(), obj))
}

// Exists reads an object in the App's namespace into obj, and reports whether the object exists.
func (a *App) Exists(name string, obj client.Object) bool {
	a.T.Helper()
	err := a.Client.Get(a.T.Context(), a.Key(name), obj)
	if !apierrors.IsNotFound(err) {
		require.NoError(a.T, err)
	}
	return err == nil
}

// Eventually waits until a condition is true. If it times out, the test fails and prints the Release's status.
func (a *App) Eventually(what string, condition func() bool) {
	a.T.Helper()
	err := wait.PollUntilContextTimeout(a.T.Context(), PollInterval, WaitTimeout, true, func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		output, _ := a.Kubectl("get", "release", a.Name, "--output=yaml")
		_, status, _ := strings.Cut(output, "\nstatus:")
		a.T.Fatalf("Timed out waiting for %s. The Release's status:%s", what, status)
	}
}

func (a *App) repository() string {
	return filepath.Join(a.Dir, "git", a.Namespace)
}

// Git runs git in the App's repository.
func (a *App) Git(args ...string) string {
	a.T.Helper()
	command := exec.Command("git", append([]string{"-C", a.repository(), "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := command.CombinedOutput()
	require.NoError(a.T, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// Files maps the path of each file to its content. Empty content means that the file is deleted.
type Files map[string]string

// CommitWithoutPoll commits changes to the files, and returns the commit's hash. It does not ask convoy to poll the repository.
func (a *App) CommitWithoutPoll(files Files) string {
	a.T.Helper()
	for name, content := range files {
		path := filepath.Join(a.repository(), name)
		require.NoError(a.T, os.MkdirAll(filepath.Dir(path), 0o755))
		if content == "" {
			require.NoError(a.T, os.Remove(path))
		} else {
			require.NoError(a.T, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	a.Git("add", "--all")
	a.Git("commit", "--allow-empty", "--message=Change")
	return a.Git("rev-parse", "HEAD")
}

// Commit is like CommitWithoutPoll, but also asks convoy to poll the repository immediately.
func (a *App) Commit(files Files) string {
	a.T.Helper()
	commit := a.CommitWithoutPoll(files)
	a.RequestReconcile(&source.GitRepository{}, RepositoryName)
	return commit
}

// RequestReconcile sets the reconcile annotation of an object to a new value, and returns that value.
func (a *App) RequestReconcile(obj client.Object, name string) string {
	a.T.Helper()
	obj.SetNamespace(a.Namespace)
	obj.SetName(name)
	before, requestedAt := obj.DeepCopyObject().(client.Object), time.Now().Format(time.RFC3339Nano)
	obj.SetAnnotations(map[string]string{core.AnnotationReconcileRequestedAt: requestedAt})
	require.NoError(a.T, a.Client.Patch(a.T.Context(), obj, client.MergeFrom(before)))
	return requestedAt
}

// Kubectl runs bin/kubectl, with convoy's plugin, in the App's namespace. It returns standard output and standard error combined.
func (a *App) Kubectl(args ...string) (string, error) {
	return a.KubectlWithInput("", args...)
}

// KubectlWithInput is like Kubectl, but passes input on standard input.
func (a *App) KubectlWithInput(input string, args ...string) (string, error) {
	output, err := a.KubectlCommand(input, args...).CombinedOutput()
	return string(output), err
}

// KubectlCommand returns the command that KubectlWithInput runs.
func (a *App) KubectlCommand(input string, args ...string) *exec.Cmd {
	command := exec.CommandContext(a.T.Context(), Root("bin", "kubectl"), append(args, "--namespace="+a.Namespace)...)
	command.Env = append(os.Environ(), "KUBECONFIG="+a.Kubeconfig, "KUBECACHEDIR="+filepath.Join(a.Dir, "kubectl-cache"),
		"PATH="+Root("bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	command.Stdin = strings.NewReader(input)
	return command
}

// MustKubectl is like Kubectl, but fails the test if the command fails.
func (a *App) MustKubectl(args ...string) string {
	a.T.Helper()
	output, err := a.Kubectl(args...)
	require.NoError(a.T, err, output)
	return output
}

// Grant gives a user permissions in the App's namespace, and waits until the first permission has taken effect.
func (a *App) Grant(user string, rules ...rbacv1.PolicyRule) {
	a.T.Helper()
	role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{GenerateName: "granted-"}, Rules: rules}
	a.Create(role)
	a.Create(&rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	first := rules[0]
	resource, subresource, _ := strings.Cut(first.Resources[0], "/")
	a.Eventually("the permission to take effect", func() bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: a.Namespace, Verb: first.Verbs[0], Group: first.APIGroups[0], Resource: resource, Subresource: subresource,
				Name: append(first.ResourceNames, "")[0],
			},
		}}
		return a.Client.Create(a.T.Context(), review) == nil && review.Status.Allowed
	})
}

// Rule returns an RBAC rule that allows the verbs on one resource.
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// UID returns the UID of an object, which is given as KIND/NAME. It returns "" if the object does not exist or is terminating.
func (a *App) UID(object string) string {
	a.T.Helper()
	fields := strings.Fields(a.MustKubectl("get", object, "--ignore-not-found", "--output=jsonpath={.metadata.uid} {.metadata.deletionTimestamp}"))
	if len(fields) != 1 {
		return ""
	}
	return fields[0]
}
