package apiserver

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/guard"
	"github.com/convoy-release/convoy/pkg/internal/apiserver/registry"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

const (
	// defaultRecord is the Lease that records the store's ID and revision. It is outside convoy's namespace, so that it survives
	// the loss of that namespace and is not included in backups of the namespace.
	defaultRecord = "kube-system/convoy-store"
	noRecord      = "none"

	fullAdviceEmbedded = "Raise the API server's --embedded-etcd-quota, lower spec.retentionPolicy on the largest Releases, " +
		"or delete old HookRuns and ReleaseRevisions"
	fullAdviceExternal = "Raise etcd's --quota-backend-bytes, or delete old HookRuns and ReleaseRevisions and then compact and defragment etcd. " +
		"If etcd has raised its NOSPACE alarm, disarm it"
)

// backend is the etcd that the server uses, embedded or external, together with the result of the guard's check.
type backend struct {
	client *clientv3.Client
	// guard is nil with --store-record=none.
	guard *guard.Guard
	guard.Outcome

	reserve registry.ReserveFunc
	// fullAdvice tells the user what to do when the store is full.
	fullAdvice string
}

// revisionTooLowError makes Run stop the embedded etcd, raise its revision and start it again. The revision can be raised only
// while etcd is stopped.
type revisionTooLowError struct {
	needed int64
}

func (e revisionTooLowError) Error() string {
	return fmt.Sprintf("the embedded etcd's revision is below %d", e.needed)
}

// openBackend connects to etcd, and checks the store against its record on the host cluster. embedded is nil for an external
// etcd.
func (o *Options) openBackend(ctx context.Context, embedded *etcd.Server) (*backend, error) {
	storage := &o.generic.Etcd.StorageConfig
	client, err := etcd.Connect(storage.Transport)
	if err != nil {
		return nil, err
	}
	b := &backend{client: client}
	config := guard.Config{Etcd: client, Prefix: storage.Prefix, RestoreIDs: []string{o.restoreID}}
	if embedded != nil {
		b.reserve, b.fullAdvice = embedded.Reserve, fullAdviceEmbedded
		config.RestoreIDs = append(config.RestoreIDs, embedded.RestoreID())
		config.RaiseRevision = func(_ context.Context, revision int64) error { return revisionTooLowError{revision} }
	} else {
		external := etcd.External{Client: client, ScratchKey: path.Join("/", storage.Prefix+"-scratch")}
		b.reserve, b.fullAdvice, config.RaiseRevision = external.Reserve, fullAdviceExternal, external.RaiseRevision
	}
	config.RestoreIDs = slices.DeleteFunc(config.RestoreIDs, func(id string) bool { return id == "" })
	if o.record == noRecord {
		b.RestoreIDs = config.RestoreIDs
		return b, nil
	}

	if err = o.configureRecord(&config); err == nil {
		b.guard = guard.New(config)
		b.Outcome, err = b.guard.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("checking the store against its record on the host cluster: %w", err), client.Close())
	}
	// Let the guard check each new connection to etcd. This does not work for a Unix socket, because k8s.io/apiserver does not
	// pass the socket's path to a custom dialer.
	isSocket := func(endpoint string) bool { return strings.HasPrefix(endpoint, "unix") }
	if !slices.ContainsFunc(storage.Transport.ServerList, isSocket) {
		storage.Transport.EgressLookup = func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return b.guard.Dial, nil }
	}
	return b, nil
}

func (o *Options) configureRecord(config *guard.Config) error {
	// The RBAC roles of earlier convoy versions do not allow access to the Lease, so access is required only if --store-record is
	// set.
	location := defaultRecord
	if config.Required = o.record != ""; config.Required {
		location = o.record
	}
	namespace, name, _ := strings.Cut(location, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("--store-record is %q, but must be namespace/name or %s", location, noRecord)
	}
	config.Record = types.NamespacedName{Namespace: namespace, Name: name}

	host, err := clientcmd.BuildConfigFromFlags("", o.generic.CoreAPI.CoreAPIKubeconfigPath)
	if err != nil {
		return fmt.Errorf("loading the kubeconfig of the host cluster: %w", err)
	}
	// Turn off client-side rate limiting. The guard limits its own request rate, and any extra delay would leave writes
	// unrecorded for longer.
	host.QPS = -1
	config.Host, err = kubernetes.NewForConfig(host)
	return err
}

func (b *backend) notifyWrite() {
	if b.guard != nil {
		b.guard.NotifyWrite()
	}
}

// revisionReserveFunc returns the function that reserves space for a ReleaseRevision. mediaType is the format in which etcd
// stores ReleaseRevisions.
func (b *backend) revisionReserveFunc(mediaType string) registry.ReserveFunc {
	return func(ctx context.Context, size, remaining int64) (func(), error) {
		if mediaType != runtime.ContentTypeProtobuf {
			// JSON and YAML store the data in base64.
			size, remaining = size*4/3, remaining*4/3
		}
		release, err := b.reserve(ctx, size, remaining)
		if spaceErr, ok := errors.AsType[*etcd.InsufficientSpaceError](err); ok {
			err = storeerror.NewFull(fmt.Sprintf(
				"convoy's store does not have enough space for this render: %v. Make the render smaller, or free up space. %s", spaceErr, b.fullAdvice))
		}
		return release, err
	}
}
