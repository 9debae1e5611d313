package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// RouteAPI points convoy's APIServices at a proxy that acts like a Service. For each connection, choose returns the address of an
// API server, or "" if none is ready.
func (s *Sandbox) RouteAPI(ctx context.Context, choose func() string) (io.Closer, error) {
	groups, err := s.Kube.Discovery().ServerGroups()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			downstream, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(downstream, choose)
		}
	}()
	for _, group := range groups.Groups {
		if strings.HasSuffix(group.Name, ".convoy.kumodo.io") || group.Name == "pullup.dev" {
			err = errors.Join(err, s.Kube.Discovery().RESTClient().Patch(types.MergePatchType).
				AbsPath("/apis/apiregistration.k8s.io/v1/apiservices", group.PreferredVersion.Version+"."+group.Name).
				Body(fmt.Appendf(nil, `{"spec":{"service":{"port":%d}}}`, listener.Addr().(*net.TCPAddr).Port)).Do(ctx).Error())
		}
	}
	return listener, err
}

func forward(downstream net.Conn, choose func() string) {
	defer downstream.Close()
	upstream, err := net.Dial("tcp", choose())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(upstream, downstream)
		upstream.Close()
	}()
	_, _ = io.Copy(downstream, upstream)
}
