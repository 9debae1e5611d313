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
	// defaultRecord is outside convoy's namespace, so that it outlives the loss of that namespace and is in no backup of it.
	defaultRecord = "kube-system/convoy-store"
	noRecord      = "none"

	remedyEmbedded = "Raise the API server's --embedded-etcd-quota, lower spec.retentionPolicy on the largest Releases, " +
		"or delete old HookRuns and ReleaseRevisions"
	remedyExternal = "Raise etcd's --quota-backend-bytes, or delete old HookRuns and ReleaseRevisions and then compact and defragment etcd. " +
		"If etcd has raised its NOSPACE alarm, disarm it"
)

// backend is the etcd that the server runs on, embedded or external, once it has been checked.
type backend struct {
	client *clientv3.Client
	// guard is nil with --store-record=none.
	guard *guard.Guard
	guard.Outcome

	reserve registry.ReserveFunc
	// remedy says what to do when the store is full.
	remedy string
}

// revisionTooLow asks for the embedded etcd to be closed, since its revision can be raised only then.
type revisionTooLow struct {
	needed int64
}

func (e revisionTooLow) Error() string {
	return fmt.Sprintf("the embedded etcd's revision is below %d", e.needed)
}

// openBackend connects to etcd, and compares it with the host's record. embedded is nil for an external etcd.
func (o *Options) openBackend(ctx context.Context, embedded *etcd.Server) (*backend, error) {
	storage := &o.generic.Etcd.StorageConfig
	client, err := etcd.Connect(storage.Transport)
	if err != nil {
		return nil, err
	}
	b := &backend{client: client}
	config := guard.Config{Etcd: client, Prefix: storage.Prefix, RestoreIDs: []string{o.restoreID}}
	if embedded != nil {
		b.reserve, b.remedy = embedded.Reserve, remedyEmbedded
		config.RestoreIDs = append(config.RestoreIDs, embedded.RestoreID())
		config.RaiseRevision = func(_ context.Context, revision int64) error { return revisionTooLow{revision} }
	} else {
		external := etcd.External{Client: client, ScratchKey: path.Join("/", storage.Prefix+"-scratch")}
		b.reserve, b.remedy, config.RaiseRevision = external.Reserve, remedyExternal, external.RaiseRevision
	}
	config.RestoreIDs = slices.DeleteFunc(config.RestoreIDs, func(id string) bool { return id == "" })
	if o.record == noRecord {
		b.RestoreIDs = config.RestoreIDs
		return b, nil
	}

	if err = o.locateRecord(&config); err == nil {
		b.guard = guard.New(config)
		b.Outcome, err = b.guard.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("checking the store against its record on the host cluster: %w", err), client.Close())
	}
	// The library gives a dialer no path of a Unix socket.
	isSocket := func(endpoint string) bool { return strings.HasPrefix(endpoint, "unix") }
	if !slices.ContainsFunc(storage.Transport.ServerList, isSocket) {
		storage.Transport.EgressLookup = func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return b.guard.Dial, nil }
	}
	return b, nil
}

func (o *Options) locateRecord(config *guard.Config) error {
	// The roles of earlier versions do not allow the record, so only a deployment that names the record depends on it.
	location := defaultRecord
	if config.Required = o.record != ""; config.Required {
		location = o.record
	}
	namespace, name, _ := strings.Cut(location, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("--store-record is %q, and must be namespace/name or %s", location, noRecord)
	}
	config.Record = types.NamespacedName{Namespace: namespace, Name: name}

	host, err := clientcmd.BuildConfigFromFlags("", o.generic.CoreAPI.CoreAPIKubeconfigPath)
	if err != nil {
		return fmt.Errorf("finding the host cluster: %w", err)
	}
	// The guard paces itself, and any wait would lengthen the time for which a write is not recorded.
	host.QPS = -1
	config.Host, err = kubernetes.NewForConfig(host)
	return err
}

func (b *backend) noteWrite() {
	if b.guard != nil {
		b.guard.NoteWrite()
	}
}

// roomForRevisions returns the check that a ReleaseRevision has to pass, for a store that keeps it in this media type.
func (b *backend) roomForRevisions(mediaType string) registry.ReserveFunc {
	return func(ctx context.Context, size, toFollow int64) (func(), error) {
		if mediaType != runtime.ContentTypeProtobuf {
			// The data is stored in base64.
			size, toFollow = size*4/3, toFollow*4/3
		}
		release, err := b.reserve(ctx, size, toFollow)
		if noRoom, ok := errors.AsType[*etcd.NoRoomError](err); ok {
			err = storeerror.NewFull(fmt.Sprintf("convoy's store has no room for this render: %v. Make the render smaller, or make room. %s", noRoom, b.remedy))
		}
		return release, err
	}
}
