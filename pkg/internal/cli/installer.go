package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/retry"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	sourceclient "github.com/convoy-release/convoy/pkg/generated/clientset/typed/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/newrelease"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
	"github.com/convoy-release/convoy/pkg/internal/util/permission"
)

// installer creates one Release together with the objects that it needs, and can delete them again. It does the work that
// "release create" and "import helm" have in common.
type installer struct {
	*Client
	host    corev1client.CoreV1Interface
	sources sourceclient.SourceV1alpha1Interface
	dynamic dynamic.Interface
	// timeout limits each wait.
	timeout time.Duration
	// created contains what the installer has created for the Release.
	created []newrelease.Object
}

func (c *Client) newInstaller(timeout time.Duration) (*installer, error) {
	host, hostErr := corev1client.NewForConfig(c.Config)
	sources, sourcesErr := sourceclient.NewForConfig(c.Config)
	untyped, untypedErr := dynamic.NewForConfig(c.Config)
	return &installer{Client: c, host: host, sources: sources, dynamic: untyped, timeout: timeout}, errors.Join(hostErr, sourcesErr, untypedErr)
}

// build returns the objects to create, given the Clusters and sources that exist.
func (in *installer) build(ctx context.Context, options newrelease.Options) (*newrelease.Objects, error) {
	all := metav1.ListOptions{}
	clusters, err := in.Convoy.Clusters(in.Namespace).List(ctx, all)
	if err != nil {
		return nil, fmt.Errorf("listing convoy's Clusters: %w", err)
	}
	if options.Cluster != "" && !slices.ContainsFunc(clusters.Items, func(cluster core.Cluster) bool { return cluster.Name == options.Cluster }) {
		return nil, fmt.Errorf("the namespace %s has no Cluster %q; to list its Clusters, run: kubectl get cvcluster -n %[1]s", in.Namespace, options.Cluster)
	}
	git, gitErr := in.sources.GitRepositories(in.Namespace).List(ctx, all)
	helm, helmErr := in.sources.HelmRegistries(in.Namespace).List(ctx, all)
	oci, ociErr := in.sources.OCIRegistries(in.Namespace).List(ctx, all)
	if err := errors.Join(gitErr, helmErr, ociErr); err != nil {
		return nil, fmt.Errorf("listing convoy's sources: %w", err)
	}
	return newrelease.Build(options, newrelease.Existing{Clusters: clusters.Items, GitRepositories: git.Items, HelmRegistries: helm.Items, OCIRegistries: oci.Items})
}

// checkServiceAccount returns an error if the ServiceAccount of --service-account is known not to exist.
func (in *installer) checkServiceAccount(ctx context.Context, options newrelease.Options) error {
	account := options.ServiceAccount
	if account == "" {
		return nil
	}
	if _, err := in.host.ServiceAccounts(in.Namespace).Get(ctx, account, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return nil // Using a ServiceAccount does not require permission to get it.
	}
	commands := newrelease.GrantCommands("system:serviceaccount:"+in.Namespace+":"+account, in.Namespace, options.Name, nil)
	return fmt.Errorf("the ServiceAccount %s/%s does not exist; to create it and let it deploy to its namespace, run these commands and then try again:\n"+
		"  kubectl create serviceaccount %[2]s -n %[1]s\n  %[3]s", in.Namespace, account, strings.Join(commands, "\n  "))
}

// createDependencies creates all objects except the Release. If that fails, it deletes them again.
func (in *installer) createDependencies(ctx context.Context, objects *newrelease.Objects) (err error) {
	defer func() {
		if err != nil {
			in.deleteCreated(ctx)
		}
	}()
	if secret := objects.Values; secret != nil {
		if err := in.createValues(ctx, secret); err != nil {
			return err
		}
	}
	for _, obj := range objects.Shared {
		// If the object exists by now, a command that runs at the same time has created it, under the same name for the same settings.
		err := in.create(ctx, obj)
		if cluster, ok := obj.(*core.Cluster); ok && apierrors.IsForbidden(err) && cluster.Spec.ServiceAccountName == "" {
			return fmt.Errorf("%w; to deploy as a ServiceAccount of your own namespace, use --service-account", err)
		} else if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	// A controller has a separate watch for each kind. If it saw the Release first, it would report these objects as missing.
	for _, obj := range objects.Shared {
		err := in.poll(ctx, func(ctx context.Context) (bool, error) {
			live, err := in.resourceOf(obj).Get(ctx, obj.GetName(), metav1.GetOptions{})
			if err != nil {
				return false, err
			}
			observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
			return observed > 0, nil
		})
		if err != nil {
			return fmt.Errorf("waiting for convoy-controller-manager to check %s: %w", describeObject(obj), err)
		}
	}
	return nil
}

// createValues never overwrites a Secret, because the Secret of an earlier Release may contain the only copy of a password.
func (in *installer) createValues(ctx context.Context, secret *corev1.Secret) error {
	if err := in.create(ctx, secret); !apierrors.IsAlreadyExists(err) {
		return err
	}
	live, err := in.host.Secrets(in.Namespace).Get(ctx, secret.Name, metav1.GetOptions{})
	if err == nil && string(live.Data[newrelease.ValuesKey]) != secret.StringData[newrelease.ValuesKey] {
		return fmt.Errorf("the Secret %s already exists, and contains other values; if you no longer need them, run: kubectl delete secret %[1]s -n %s",
			secret.Name, in.Namespace)
	}
	return err
}

func (in *installer) create(ctx context.Context, obj newrelease.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return err
	}
	delete(fields, "status")
	if _, err := in.resourceOf(obj).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: fieldManager}); err != nil {
		return fmt.Errorf("creating %s: %w", describeObject(obj), err)
	}
	in.created = append(in.created, obj)
	in.printLine("%s created", describeObject(obj))
	return nil
}

func (in *installer) createRelease(ctx context.Context, release *core.Release) (*core.Release, error) {
	created, err := in.releases().Create(ctx, release, metav1.CreateOptions{FieldManager: fieldManager})
	if err != nil {
		in.deleteCreated(ctx)
		return nil, fmt.Errorf("creating release/%s: %w", release.Name, err)
	}
	in.printLine("release/%s created", release.Name)
	return created, nil
}

// discard deletes a Release that has not begun a sync, and what was created for it, so that the user can correct the command and
// run it again. It keeps a Release that a ReleasePolicy selects, because the policy's delete hooks would run.
func (in *installer) discard(ctx context.Context, release *core.Release) {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := in.releases().Get(ctx, release.Name, metav1.GetOptions{})
		switch {
		case err != nil:
			return err
		case current.Status.LastAttempted != nil:
			return errors.New("its first sync has begun")
		case len(current.Status.Policies) > 0:
			return errors.New("deleting it could run the delete hooks of a ReleasePolicy")
		case current.Status.ObservedGeneration == 0:
			return errors.New("convoy-controller-manager has not seen it yet")
		}
		return in.releases().Delete(ctx, release.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{UID: &release.UID, ResourceVersion: &current.ResourceVersion},
		})
	})
	if err == nil {
		err = in.poll(ctx, isDeleted(in.dynamic.Resource(core.SchemeGroupVersion.WithResource("releases")).Namespace(in.Namespace), release.Name))
	}
	if err != nil {
		in.warn("release/%s was not deleted again: %v", release.Name, err)
		return
	}
	in.printLine("release/%s deleted", release.Name)
	in.deleteCreated(ctx)
}

// deleteCreated deletes what the installer has created, unless another Release has started to use it.
func (in *installer) deleteCreated(ctx context.Context) {
	releases, listErr := in.releases().List(ctx, metav1.ListOptions{})
	for _, obj := range slices.Backward(in.created) {
		if _, isNamespace := obj.(*corev1.Namespace); isNamespace || listErr == nil && isMentioned(releases.Items, obj.GetName()) {
			continue
		}
		err := listErr
		if err == nil {
			err = in.resourceOf(obj).Delete(ctx, obj.GetName(), metav1.DeleteOptions{})
		}
		if err == nil {
			err = in.poll(ctx, isDeleted(in.resourceOf(obj), obj.GetName()))
		}
		if err != nil {
			in.warn("%s was not deleted again: %v", describeObject(obj), err)
		} else {
			in.printLine("%s deleted", describeObject(obj))
		}
	}
	in.created = nil
}

// isMentioned reports whether any of the Releases may refer to an object with this name, in any of the many fields that can.
func isMentioned(releases []core.Release, name string) bool {
	return slices.ContainsFunc(releases, func(release core.Release) bool {
		references, err := json.Marshal(core.Release{Spec: release.Spec, Mutations: release.Mutations})
		return err != nil || bytes.Contains(references, fmt.Appendf(nil, `"name":%q`, name))
	})
}

func isDeleted(resource dynamic.ResourceInterface, name string) wait.ConditionWithContextFunc {
	return func(ctx context.Context) (bool, error) {
		_, err := resource.Get(ctx, name, metav1.GetOptions{})
		if isObjectNotFound(err) {
			return true, nil
		}
		return false, err
	}
}

func (in *installer) poll(ctx context.Context, condition wait.ConditionWithContextFunc) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, in.timeout)
	defer cancel()
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, condition)
	if wait.Interrupted(err) {
		return errors.New("timed out")
	}
	return err
}

func (in *installer) resourceOf(obj newrelease.Object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GetObjectKind().GroupVersionKind())
	return in.dynamic.Resource(resource).Namespace(obj.GetNamespace())
}

func describeObject(obj newrelease.Object) string {
	return strings.ToLower(obj.GetObjectKind().GroupVersionKind().Kind) + "/" + obj.GetName()
}

// await is waitForRelease, but also returns the last version of the Release that it has seen.
func (in *installer) await(ctx context.Context, release *core.Release, check func(*core.Release) waitState) (*core.Release, error) {
	last := release
	err := in.waitForRelease(ctx, release, in.timeout, func(release *core.Release) waitState {
		last = release
		return check(release)
	})
	return last, err
}

// checkRendered waits until the current generation of a Release has been rendered.
func checkRendered(release *core.Release) waitState {
	switch render := release.Status.Render; {
	case render == nil || render.ObservedGeneration != release.Generation:
	case render.Failure != nil:
		return failed("release/%s cannot be rendered (%s): %s", release.Name, render.Failure.Reason, render.Failure.Message)
	case render.Origin != "":
		return waitState{}
	}
	return waitingFor("the source to be fetched and rendered")
}

// dryRun asks the target cluster whether it accepts the Release's render, and returns what a sync would change.
func (in *installer) dryRun(ctx context.Context, release *core.Release) (*core.DryRunStatus, error) {
	request, err := in.requestSync(ctx, release.Name, release.UID, core.SyncRequestSpec{DryRun: true})
	if err != nil {
		return nil, err
	}
	release, err = in.await(ctx, release, func(release *core.Release) waitState { return checkDryRun(release, request) })
	return release.Status.DryRun, err
}

// withGrantCommands adds the commands that grant permissions to an error that says that the Cluster's identity is missing some.
// It returns false for other errors, including those about the permissions of the user who runs the command.
func (in *installer) withGrantCommands(ctx context.Context, release *core.Release, cause error) (bool, error) {
	user := permission.UserIn(cause.Error())
	if user == "" || apierrors.IsForbidden(cause) {
		return false, cause
	}
	// There is no preview if the render itself was forbidden to look an object up. The commands then cover the namespace.
	var refs []manifest.Ref
	if preview, err := in.releases().GetPreview(ctx, release.Name, metav1.GetOptions{}); err == nil {
		for _, object := range preview.Objects {
			if decoded, err := (manifest.Body{JSON: object.Raw}).Decode(); err == nil {
				refs = append(refs, manifest.RefOf(decoded))
			}
		}
	}
	commands := newrelease.GrantCommands(user, protocol.TargetNamespace(release), release.Name, refs)
	if len(commands) == 0 {
		return true, cause
	}
	return true, fmt.Errorf("%w\n\nTo grant the permissions, an administrator of the target cluster can run:\n  %s\n"+
		"Everyone who can write Releases in the namespace %s can then use these permissions", cause, strings.Join(commands, "\n  "), in.Namespace)
}

// printObjects prints either all of the objects as YAML documents, or none.
func (c *Client) printObjects(objects []newrelease.Object) error {
	var manifests bytes.Buffer
	for _, obj := range objects {
		manifests.WriteString("---\n")
		if err := writeManifest(&manifests, obj); err != nil {
			return err
		}
	}
	_, err := manifests.WriteTo(c.Out)
	return err
}
