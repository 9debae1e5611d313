//go:build !linux

package kubelet

import (
	"context"
	"errors"

	"k8s.io/client-go/kubernetes"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
)

var errNotLinux = errors.New("this machine does not run Linux")

// Node is a stub, because a node can run only on Linux. node_linux.go documents the methods.
type Node struct{}

// Start always fails on this system.
func Start(context.Context, Config, *pki.Authority, Handlers) (*Node, error) { return nil, errNotLinux }

// RunInit always fails on this system.
func RunInit(context.Context) error { return errNotLinux }

func (*Node) APIServerArgs() []string                          { return nil }
func (*Node) HasDNS() bool                                     { return false }
func (*Node) Join(context.Context, kubernetes.Interface) error { return errNotLinux }
func (*Node) CheckNetwork(context.Context) error               { return errNotLinux }
func (*Node) Stop() error                                      { return nil }
