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

// checkInstalled checks that all objects of the releases exist, so that a tool cannot appear fast by skipping objects.
func (e *environment) checkInstalled(ctx context.Context, releases int) error {
	for kind, each := range map[schema.GroupVersionKind]int{
		batchv1.SchemeGroupVersion.WithKind("Job"):           2,
		corev1.SchemeGroupVersion.WithKind("ServiceAccount"): 1,
		configMapKind: 1,
		corev1.SchemeGroupVersion.WithKind("Service"):    1,
		appsv1.SchemeGroupVersion.WithKind("Deployment"): 1,
	} {
		if err := e.checkCount(ctx, kind, each*releases); err != nil {
			return err
		}
	}
	return nil
}

func (e *environment) checkCount(ctx context.Context, kind schema.GroupVersionKind, want int) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := e.Client.List(ctx, &list); err != nil {
		return err
	}
	// Kubernetes creates these objects in every namespace.
	found := slices.DeleteFunc(list.Items, func(obj metav1.PartialObjectMetadata) bool {
		return !strings.HasSuffix(obj.Namespace, namespace) || obj.Name == "default" || obj.Name == "kube-root-ca.crt"
	})
	if len(found) != want {
		return fmt.Errorf("found %d objects of kind %s, but expected %d", len(found), kind.Kind, want)
	}
	return nil
}

// checkRunning checks that convoy still tracks the expected number of hooks that never finish.
func (e *environment) checkRunning(ctx context.Context, want int) error {
	var list core.ReleaseList
	if err := e.Client.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return err
	}
	var running int
	for i := range list.Items {
		running += len(protocol.Unfinished(&list.Items[i]))
	}
	if running != want {
		return fmt.Errorf("%d hooks are running, but expected %d", running, want)
	}
	return nil
}

// checkNoRestart returns an error if a program was restarted, because the CPU time and memory of the old process are missing
// from the measurement.
func (e *environment) checkNoRestart() error {
	if output := e.Output(); strings.Contains(output, "restarting it") {
		return fmt.Errorf("a program exited during the measurement:\n%s", output)
	}
	return nil
}
