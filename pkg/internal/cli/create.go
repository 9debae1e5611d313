package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/helmrecord"
	"github.com/convoy-release/convoy/pkg/internal/cli/newrelease"
	"github.com/convoy-release/convoy/pkg/internal/cli/terminal"
	"github.com/convoy-release/convoy/pkg/internal/cli/timeline"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// CreateOptions configures Create.
type CreateOptions struct {
	newrelease.Options
	CreateNamespace bool
	// DryRun only prints the objects, and does not connect to the cluster.
	DryRun bool
	// Wait says whether to wait until the Release is Ready. Its timeout also limits the waits for the render and the dry run.
	Wait Wait
}

// Create creates a Release and the objects that it needs. It returns when the target cluster has accepted the render, or with
// options.Wait when the Release is Ready.
func (c *Client) Create(ctx context.Context, options CreateOptions) error {
	if options.DryRun {
		objects, err := newrelease.Build(options.Options, newrelease.Existing{})
		if err != nil {
			return err
		}
		all := objects.All()
		if options.CreateNamespace {
			all = append([]newrelease.Object{c.namespaceObject()}, all...)
		}
		return c.printObjects(all)
	}
	in, err := c.newInstaller(options.Wait.Timeout)
	if err != nil {
		return err
	}
	release, err := in.createAll(ctx, options)
	if err != nil {
		return err
	}
	release, err = in.awaitFirstRender(ctx, release, options.Options)
	if err == nil {
		release, err = in.awaitFirstSync(ctx, release, options.Wait.Enabled)
	}
	if err != nil {
		return in.explainFailedCreate(ctx, release, err)
	}
	in.printOutcome(ctx, release, options.Wait.Enabled)
	return nil
}

func (c *Client) namespaceObject() *corev1.Namespace {
	return &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}
}

func (in *installer) createAll(ctx context.Context, options CreateOptions) (*core.Release, error) {
	objects, err := in.build(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	if err := in.checkNameIsFree(ctx, objects.Release, options.Cluster); err != nil {
		return nil, err
	}
	// A user who may not get the Namespace may not create it either, and can only rely on it to exist.
	if _, err := in.Namespaces.Get(ctx, in.Namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		if !options.CreateNamespace {
			return nil, fmt.Errorf("the namespace %s does not exist; to create it, add --create-namespace", in.Namespace)
		}
		if err := in.create(ctx, in.namespaceObject()); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
	if err := in.checkServiceAccount(ctx, options.Options); err != nil {
		return nil, err
	}
	if err := in.createDependencies(ctx, objects); err != nil {
		return nil, err
	}
	return in.createRelease(ctx, objects.Release)
}

// checkNameIsFree also looks for a Helm release of the same name. The new Release would take over its objects without its values.
func (in *installer) checkNameIsFree(ctx context.Context, release *core.Release, cluster string) error {
	if _, err := in.releases().Get(ctx, release.Name, metav1.GetOptions{}); err == nil {
		return fmt.Errorf("release/%s already exists; to change it, run: kubectl edit cvrel %[1]s -n %s", release.Name, in.Namespace)
	} else if !isObjectNotFound(err) {
		return err
	}
	if isLocal, err := in.isLocalCluster(ctx, cluster); !isLocal {
		return err
	}
	records, err := in.listHelmRecords(ctx, release.Name)
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if len(helmrecord.Installed(records)) > 0 {
		return fmt.Errorf("the namespace %s has a Helm release named %s; to take it over with its values, run: kubectl convoy import helm %[2]s -n %[1]s --repo URL --apply",
			in.Namespace, release.Name)
	}
	return nil
}

// isLocalCluster reports whether the Cluster of --cluster-ref, if there is one, deploys to the cluster that the command talks to.
func (in *installer) isLocalCluster(ctx context.Context, name string) (bool, error) {
	if name == "" {
		return true, nil
	}
	cluster, err := in.Convoy.Clusters(in.Namespace).Get(ctx, name, metav1.GetOptions{})
	return err == nil && cluster.Spec.ConnectionMode == core.ConnectionInCluster, err
}

// awaitFirstRender waits for the render. Only convoy can see the files in the source. So if the user has not said what they are,
// the Release starts as a chart, and changes to the type auto if convoy finds no chart.
func (in *installer) awaitFirstRender(ctx context.Context, release *core.Release, options newrelease.Options) (*core.Release, error) {
	release, err := in.await(ctx, release, checkRendered)
	mayBeOtherType := options.Type == "" && options.Path != "" && options.Values.IsEmpty() && !options.SkipCRDs
	if err == nil || !mayBeOtherType || !strings.Contains(err.Error(), "is not a chart: it has no Chart.yaml") {
		return release, err
	}
	in.printLine("%s has no Chart.yaml, so the Release gets the content type auto", options.Path)
	// Encoding a string cannot fail.
	path, _ := json.Marshal(options.Path)
	patched, err := in.patchRelease(ctx, release.Name, fmt.Sprintf(`{"spec":{"content":{"type":"auto","helm":null,"auto":{"path":%s}}}}`, path))
	if err != nil {
		return release, err
	}
	return in.await(ctx, patched, checkRendered)
}

func (in *installer) awaitFirstSync(ctx context.Context, release *core.Release, untilReady bool) (*core.Release, error) {
	if !release.Spec.SyncPolicy.Automatic {
		_, err := in.dryRun(ctx, release)
		return release, err
	}
	progress := timeline.NewProgress(in.Out)
	return in.await(ctx, release, func(release *core.Release) waitState {
		if untilReady {
			progress.Track(release)
		}
		return checkFirstSync(release, untilReady)
	})
}

// checkFirstSync waits until the first sync has passed its dry run or is held back, or with untilReady until the Release is Ready.
func checkFirstSync(release *core.Release, untilReady bool) waitState {
	switch sync, render := release.Status.LastAttempted, release.Status.Render; {
	case sync != nil && sync.Failure != nil:
		return failed("sync %d %s", sync.Number, timeline.DescribeFailure(sync.Failure))
	case untilReady:
		return checkReadiness(release)
	case sync == nil && (render == nil || render.HeldBy == nil), sync != nil && sync.Stage == core.StageDryRun:
		return waitingFor("the target cluster to check the objects")
	}
	return waitState{}
}

// explainFailedCreate says what to do next. If the Release cannot be rendered, the command was probably wrong, so it is undone.
func (in *installer) explainFailedCreate(ctx context.Context, release *core.Release, cause error) error {
	needsPermissions, err := in.withGrantCommands(ctx, release, cause)
	switch {
	case needsPermissions:
		return fmt.Errorf("%w.\n\nrelease/%s was created. To deploy it once the permissions are granted, run: %s",
			err, release.Name, protocol.Command(release, "sync", "--wait"))
	case checkRendered(release).failure != nil:
		in.discard(ctx, release)
		return err
	}
	return fmt.Errorf("%w\n\nrelease/%s was created. To follow it, run: %s", err, release.Name, protocol.Command(release, "status", "--watch"))
}

func (in *installer) printOutcome(ctx context.Context, release *core.Release, isReady bool) {
	switch {
	case isReady:
		in.printLine("release/%s is Ready", release.Name)
	case release.Status.LastAttempted == nil && release.Status.Render.HeldBy != nil:
		in.printLine("release/%s is waiting: %s", release.Name, release.Status.Render.HeldBy.Message)
	default:
		in.printLine("release/%s is syncing; to follow it, run: %s", release.Name, protocol.Command(release, "status", "--watch"))
	}
	if notes, err := in.readNotes(ctx, release); err != nil {
		in.warn("%v", err)
	} else if notes != "" {
		fmt.Fprintf(terminal.NewEscapingWriter(in.Out), "\nNOTES:\n%s\n", notes)
	}
}
