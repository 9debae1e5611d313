// Package apiserver is convoy's aggregated API server. It stores and guards objects, and never talks to a source or a target.
package apiserver

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	genericserver "k8s.io/apiserver/pkg/server"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/etcd"
	"github.com/convoy-release/convoy/pkg/internal/registry"
)

// Run serves until the context ends, or the embedded etcd fails.
func (o *Options) Run(ctx context.Context) error {
	transport := &o.generic.Etcd.StorageConfig.Transport
	if len(transport.ServerList) > 0 {
		return o.serve(ctx)
	}
	store, err := etcd.Start(ctx, etcd.Config{Dir: o.dataDir})
	if err != nil {
		return err
	}
	defer store.Close()
	transport.ServerList = []string{store.Endpoint()}

	served := make(chan error, 1)
	go func() { served <- o.serve(ctx) }()
	select {
	case err := <-served:
		return err
	case err := <-store.Err():
		return fmt.Errorf("the embedded etcd stopped: %w", err)
	}
}

func (o *Options) serve(ctx context.Context) error {
	config, err := o.config()
	if err != nil {
		return err
	}
	server, err := config.Complete().New("convoy-apiserver", genericserver.NewEmptyDelegate())
	if err != nil {
		return err
	}
	builder := registry.Builder{Typer: o.scheme, Options: config.RESTOptionsGetter}
	if err := errors.Join(
		o.install(server, core.SchemeGroupVersion, builder.Core),
		o.install(server, source.SchemeGroupVersion, builder.Source),
		o.install(server, extensions.SchemeGroupVersion, builder.Extensions),
		seedHealthRules(server, o.healthRules),
	); err != nil {
		return err
	}
	return server.PrepareRun().RunWithContext(ctx)
}

func (o *Options) install(server *genericserver.GenericAPIServer, version schema.GroupVersion, build func() (registry.Group, error)) error {
	storage, err := build()
	if err != nil {
		return err
	}
	info := genericserver.NewDefaultAPIGroupInfo(version.Group, o.scheme, metav1.ParameterCodec, o.codecs)
	info.NegotiatedSerializer = withoutProtobuf{info.NegotiatedSerializer}
	info.VersionedResourcesStorageMap[version.Version] = storage
	return server.InstallAPIGroup(&info)
}
