package apiserver

import (
	_ "unsafe" // for go:linkname

	"go.uber.org/zap"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
)

// storageClientLogger is the logger of k8s.io/apiserver's etcd clients. The library offers no way to set it,
// and its own writes to standard error in a format of its own, whatever --logging-format says.
//
//go:linkname storageClientLogger k8s.io/apiserver/pkg/storage/storagebackend/factory.etcd3ClientLogger
var storageClientLogger *zap.Logger

func routeStorageClientLogs() {
	storageClientLogger = etcd.NewLogger("etcd-client", zap.DebugLevel)
}
