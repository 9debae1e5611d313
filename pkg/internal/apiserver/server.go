// Package apiserver is convoy's aggregated API server. It stores and guards objects, and never talks to a source or a target.
package apiserver

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/klog/v2"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/etcd"
	"github.com/convoy-release/convoy/pkg/internal/heap"
	"github.com/convoy-release/convoy/pkg/internal/registry"
)

// Run serves until the context ends, the embedded etcd fails, or a snapshot is restored in its place.
func (o *Options) Run(ctx context.Context) error {
	routeStorageClientLogs()
	heap.Pace()
	if err := setFeatures(); err != nil {
		return err
	}
	transport := &o.generic.Etcd.StorageConfig.Transport
	if len(transport.ServerList) > 0 {
		return o.serve(ctx, o.restoreID)
	}
	if o.quota.Value() < minQuota {
		return fmt.Errorf("--embedded-etcd-quota is %s, and must be at least %dMi", &o.quota, minQuota>>20)
	}
	store, err := etcd.Start(ctx, etcd.Config{Dir: o.dataDir, Quota: o.quota.Value()})
	if err != nil {
		return err
	}
	// The requests in flight end first.
	defer store.Close()
	transport.ServerList = []string{store.Endpoint()}
	exportUsage(store)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if store.AwaitRestore(ctx) {
			klog.InfoS("Exiting, so that the next start is from the snapshot that has been restored")
			stop()
		}
	}()
	served := make(chan error, 1)
	go func() { served <- o.serve(ctx, o.restoreID, store.RestoreID()) }()
	select {
	case err := <-served:
		return err
	case err := <-store.Err():
		return fmt.Errorf("the embedded etcd stopped: %w", err)
	}
}

func (o *Options) serve(ctx context.Context, restoreIDs ...string) error {
	config, err := o.config()
	if err != nil {
		return err
	}
	for _, id := range restoreIDs {
		if id == "" {
			continue
		}
		if err := settleRestore(ctx, config.RESTOptionsGetter, id); err != nil {
			return fmt.Errorf("suspending the Releases after restore %q: %w", id, err)
		}
	}
	if err := addReadyzChecks(&config.Config); err != nil {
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
		o.install(server, pullup.SchemeGroupVersion, builder.Pullup),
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
	if version != core.SchemeGroupVersion {
		info.NegotiatedSerializer = withoutProtobuf{info.NegotiatedSerializer}
	}
	info.VersionedResourcesStorageMap[version.Version] = storage
	return server.InstallAPIGroup(&info)
}
