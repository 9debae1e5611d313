// Package apiserver is convoy's aggregated API server. It validates, authorizes and stores convoy's objects. It never connects to
// a source or to a target cluster.
//
// In this package, "the host cluster" is the cluster that convoy is installed in, whose kube-apiserver forwards requests to this
// server. "The store" is convoy's data in etcd, which is either embedded in this process or external.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/features"
	genericserver "k8s.io/apiserver/pkg/server"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/klog/v2"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	extensions "github.com/convoy-release/convoy/pkg/apis/extensions/v1alpha1"
	pullup "github.com/convoy-release/convoy/pkg/apis/pullup/v1beta1"
	source "github.com/convoy-release/convoy/pkg/apis/source/v1alpha1"
	"github.com/convoy-release/convoy/pkg/generated/clientset"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/registry"
	"github.com/convoy-release/convoy/pkg/internal/util/heap"
)

// Run serves until the context ends, the embedded etcd fails, or the store is restored or replaced.
func (o *Options) Run(ctx context.Context) error {
	heap.TuneGC()
	// With this feature, a shard of the controllers lists and watches only its own namespaces.
	if err := utilfeature.DefaultMutableFeatureGate.SetFromMap(map[string]bool{string(features.ShardedListAndWatch): true}); err != nil {
		return err
	}
	if len(o.generic.Etcd.StorageConfig.Transport.ServerList) > 0 {
		return o.runOn(ctx, nil)
	}
	if o.quota.Value() < minQuota {
		return fmt.Errorf("--embedded-etcd-quota is %s, but must be at least %dMi", &o.quota, minQuota>>20)
	}
	err := o.runEmbedded(ctx)
	if tooLow, ok := errors.AsType[revisionTooLowError](err); ok {
		if err := etcd.RaiseRevision(o.dataDir, tooLow.needed); err != nil {
			return fmt.Errorf("raising the revision of the restored store in %s: %w", o.dataDir, err)
		}
		return o.runEmbedded(ctx)
	}
	return err
}

func (o *Options) runEmbedded(ctx context.Context) error {
	store, err := etcd.Start(ctx, etcd.Config{Dir: o.dataDir, Quota: o.quota.Value()})
	if err != nil {
		return err
	}
	// Close etcd last, so that the requests in flight can finish.
	defer store.Close()
	o.generic.Etcd.StorageConfig.Transport.ServerList = []string{store.Endpoint()}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if store.WaitForPendingRestore(ctx) {
			klog.InfoS("A snapshot has been restored; exiting, so that the next start uses it")
			stop()
		}
	}()
	served := make(chan error, 1)
	go func() { served <- o.runOn(ctx, store) }()
	select {
	case err := <-served:
		return err
	case err := <-store.Err():
		return fmt.Errorf("the embedded etcd stopped: %w", err)
	}
}

// runOn checks the store and then serves it, while the guard keeps the store's record up to date. embedded is nil for an external
// etcd.
func (o *Options) runOn(ctx context.Context, embedded *etcd.Server) error {
	if err := errors.Join(o.generic.Validate()...); err != nil {
		return err
	}
	store, err := o.openBackend(ctx, embedded)
	if err != nil {
		return err
	}
	defer store.client.Close()
	if embedded != nil {
		registerUsageMetrics(embedded)
	}
	registerAwaitingRestoreMetric(store.AwaitingRestoreErr)
	if store.guard == nil {
		return o.serve(ctx, store)
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if store.AwaitingRestoreErr != nil {
		go func() {
			if store.guard.WaitForChange(ctx, store.AwaitingRestoreErr) {
				klog.InfoS("The store or its record has changed; exiting, so that the next start checks the store again")
				stop()
			}
		}()
		return o.serve(ctx, store)
	}

	// The guard must keep running after ctx is canceled, so that it records the writes that finish during shutdown.
	recording, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	var recorder sync.WaitGroup
	defer recorder.Wait()
	defer stopRecording()
	recorder.Go(func() { store.guard.Run(recording) })
	if embedded == nil {
		go store.guard.Poll(ctx)
	}
	served := make(chan error, 1)
	go func() { served <- o.serve(ctx, store) }()
	select {
	case err := <-served:
		return err
	case err := <-store.guard.Replaced():
		return err
	}
}

func (o *Options) serve(ctx context.Context, store *backend) error {
	config, err := o.config(store)
	if err != nil {
		return err
	}
	for _, id := range store.RestoreIDs {
		if err := completeRestore(ctx, config.RESTOptionsGetter, id); err != nil {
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
	self, err := clientset.NewForConfig(server.LoopbackClientConfig)
	if err != nil {
		return err
	}
	collector := newPartCollector(self.CoreV1alpha1(), store.client, o.generic.Etcd.StorageConfig.Prefix)
	builder := registry.Builder{
		Typer: o.scheme, Options: config.RESTOptionsGetter, Policies: &o.policies,
		Reserve: store.revisionReserveFunc(o.generic.Etcd.DefaultStorageMediaType), RevisionCreated: collector.onPartCreated,
	}
	if err := errors.Join(
		o.install(server, core.SchemeGroupVersion, builder.Core),
		o.install(server, source.SchemeGroupVersion, builder.Source),
		o.install(server, extensions.SchemeGroupVersion, builder.Extensions),
		o.install(server, pullup.SchemeGroupVersion, builder.Pullup),
	); err != nil {
		return err
	}
	// Do not write to a store that is waiting to be restored.
	if store.AwaitingRestoreErr == nil {
		if err := errors.Join(installDefaultHealthRules(server, o.healthRules), server.AddPostStartHook("orphaned-parts", collector.start)); err != nil {
			return err
		}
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
