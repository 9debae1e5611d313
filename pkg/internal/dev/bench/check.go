package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

var configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")

// checkInstalled keeps a tool from being quick by leaving something out.
func (r *rig) checkInstalled(ctx context.Context, releases int) error {
	for kind, each := range map[schema.GroupVersionKind]int{
		batchv1.SchemeGroupVersion.WithKind("Job"):           2,
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"): 1,
		configMapKind: 1,
		corev1.SchemeGroupVersion.WithKind("Service"):    1,
		appsv1.SchemeGroupVersion.WithKind("Deployment"): 1,
	} {
		if err := r.checkCount(ctx, kind, each*releases); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) checkCount(ctx context.Context, kind schema.GroupVersionKind, want int) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := r.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return err
	}
	// Each namespace has these.
	found := slices.DeleteFunc(list.Items, func(obj metav1.PartialObjectMetadata) bool {
		return obj.Name == "default" || obj.Name == "kube-root-ca.crt"
	})
	if len(found) != want {
		return fmt.Errorf("there are %d objects of kind %s, and should be %d", len(found), kind.Kind, want)
	}
	return nil
}

// checkRunning shows that convoy is still following the endless hooks.
func (r *rig) checkRunning(ctx context.Context, want int) error {
	var list core.ReleaseList
	if err := r.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return err
	}
	var running int
	for i := range list.Items {
		running += len(protocol.Unfinished(&list.Items[i]))
	}
	if running != want {
		return fmt.Errorf("%d hooks are running, and should be %d", running, want)
	}
	return nil
}

// checkNoRestart fails a run in which a program has died, since the CPU time and the memory of that are lost.
func (r *rig) checkNoRestart() error {
	if output := r.Output(); strings.Contains(output, "restarting it") {
		return fmt.Errorf("a program has died:\n%s", output)
	}
	return nil
}
