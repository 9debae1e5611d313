package renderer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

const maxConcurrentReads = 8

func (r *renderPlan) hasChart() bool {
	return slices.ContainsFunc(r.parts, func(p *part) bool { return p.plan.Content.Helm != nil })
}

// hasHelmRelease reports whether Helm's records say that one of the plan's charts is installed.
func (j *job) hasHelmRelease(ctx context.Context, plan *renderPlan) (bool, error) {
	for _, p := range plan.parts {
		name := p.plan.HelmReleaseName
		selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name})
		if name == "" || err != nil {
			// The content is not a chart, or the render is going to report that the name is invalid.
			continue
		}
		// Helm stores its records in Secrets, or in ConfigMaps with HELM_DRIVER=configmap.
		for _, kind := range []string{secretKind, configMapKind} {
			records, err := j.list(ctx, manifest.Ref{APIVersion: "v1", Kind: kind, Namespace: p.namespace}, selector)
			if err != nil && !isRejected(err) {
				return false, unreachableError{fmt.Errorf("looking for the Helm release %q in namespace %q: %w", name, p.namespace, err)}
			}
			if isInstalledByHelm(records) {
				return true, nil
			}
		}
	}
	return false, nil
}

func (j *job) list(ctx context.Context, ref manifest.Ref, selector labels.Selector) ([]unstructured.Unstructured, error) {
	resource, err := j.Target.Client(ref)
	if err != nil {
		return nil, err
	}
	list, err := resource.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// isInstalledByHelm reports whether "helm upgrade --install" would treat a release with these records as an upgrade. Helm keeps
// one record for each revision, and the latest record decides.
func isInstalledByHelm(records []unstructured.Unstructured) bool {
	latest, installed := 0, false
	for _, record := range records {
		recordLabels := record.GetLabels()
		if version, err := strconv.Atoi(recordLabels["version"]); err == nil && version > latest {
			latest, installed = version, recordLabels["status"] != "uninstalled"
		}
	}
	return installed
}

// objectsToCheck returns the objects of a render that could show an existing installation. Hooks, Namespaces and CRDs show
// nothing, because they often outlive an installation or are shared with another one. Without a chart or a rendered hook, only
// the workloads are worth a request.
func objectsToCheck(render *manifest.Render, hasChart bool) []manifest.Ref {
	var workloads, others []manifest.Ref
	for _, object := range render.Objects {
		switch {
		case len(rest.IsValidPathSegmentName(object.Name)) > 0 || len(rest.IsValidPathSegmentName(object.Namespace)) > 0:
			// No such object can exist, and the dry run reports the name.
		case isWorkload(object.Ref):
			workloads = append(workloads, object.Ref)
		case object.PerSync != nil || object.Is(manifest.Namespace) || object.Is(manifest.CRD):
		case hasChart || len(render.Hooks) > 0:
			others = append(others, object.Ref)
		}
	}
	return append(workloads, others...)
}

func isWorkload(ref manifest.Ref) bool {
	id := ref.ID()
	return id.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, id.Kind)
}

// showsInstallation reports whether a live object means that the application is already installed. An object other than a
// workload may have been created by hand to prepare the install, so it counts only if Helm or Argo CD has deployed it.
func showsInstallation(live *unstructured.Unstructured) bool {
	annotations := live.GetAnnotations()
	return isWorkload(manifest.RefOf(live)) || cmp.Or(annotations[apply.HelmReleaseAnnotation], annotations[apply.ArgoTrackingAnnotation]) != ""
}

// hasInstalledObject reports whether any of the objects shows an existing installation.
func (j *job) hasInstalledObject(ctx context.Context, refs []manifest.Ref) (bool, error) {
	var (
		found  atomic.Bool
		failed atomic.Bool
		reads  errgroup.Group
	)
	reads.SetLimit(maxConcurrentReads)
	for _, ref := range refs {
		if found.Load() || failed.Load() {
			break
		}
		reads.Go(func() error {
			var live *unstructured.Unstructured
			err := j.Target.WithinLimit(ctx, func() (err error) {
				live, err = apply.Get(ctx, j.Target, ref)
				return err
			})
			if err != nil && !isRejected(err) {
				failed.Store(true)
				return err
			}
			if live != nil && showsInstallation(live) {
				found.Store(true)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil && !found.Load() {
		return false, unreachableError{err}
	}
	return found.Load(), nil
}

// isRejected reports whether a read failed in a way that a retry would not change. Such an error does not stop the render. The
// identity need not be allowed to list Helm's records, and the sync's dry run reports a problem with an object more clearly.
func isRejected(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsMethodNotSupported(err)
}
