package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/dynamic"

	"github.com/convoy-release/convoy/pkg/internal/cli/argocd"
	"github.com/convoy-release/convoy/pkg/internal/cli/flux"
	"github.com/convoy-release/convoy/pkg/internal/util/text"
)

// ImportFlux converts Flux's objects, and prints the result like ImportArgoCD.
func ImportFlux(streams genericiooptions.IOStreams, input flux.Input, strict bool) error {
	result, err := flux.Import(input)
	if err != nil {
		return err
	}
	printed := &argocd.Result{Objects: result.Objects, Notices: result.Notices, Warnings: result.Warnings}
	for _, step := range result.Steps {
		printed.Steps = append(printed.Steps, argocd.Step(step))
	}
	if printImportMessages(streams, printed); strict && len(result.Notices) > 0 {
		return fmt.Errorf("%s cannot be imported; see the \"Not imported\" messages above, or set --strict=false to print the objects anyway",
			text.Count(len(result.Notices), "item"))
	}
	return printImport(streams, printed, "Flux")
}

// FluxCluster returns a flux.Cluster that reads each kind in the API version that the cluster prefers.
func FluxCluster(ctx context.Context, client dynamic.Interface, mapper meta.RESTMapper) flux.Cluster {
	return fluxCluster{ctx, client, mapper}
}

type fluxCluster struct {
	ctx    context.Context
	client dynamic.Interface
	mapper meta.RESTMapper
}

func (c fluxCluster) Get(kind schema.GroupKind, namespace, name string) ([]byte, error) {
	mapping, err := c.mapper.RESTMapping(kind)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	object, err := c.client.Resource(mapping.Resource).Namespace(namespace).Get(c.ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreMissing(err)
	}
	return object.MarshalJSON()
}

func (c fluxCluster) List(kind schema.GroupKind, namespace string) ([][]byte, error) {
	mapping, err := c.mapper.RESTMapping(kind)
	if err != nil {
		return nil, ignoreMissing(err)
	}
	list, err := c.client.Resource(mapping.Resource).Namespace(namespace).List(c.ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	items := make([][]byte, len(list.Items))
	for i := range list.Items {
		if items[i], err = list.Items[i].MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func ignoreMissing(err error) error {
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
