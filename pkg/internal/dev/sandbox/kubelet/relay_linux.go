package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// relayPort is the port on NodeIP at which the node reaches kube-apiserver.
	relayPort = 6443
	// egressSocket is the Unix socket, in the node's directory, through which kube-apiserver connects to the node and its Pods.
	egressSocket = "egress.sock"
)

// relay forwards connections between the host's network namespace and the node's network namespace.
type relay struct {
	network *os.File
	closers []io.Closer
}

// startRelay starts forwarding connections between kube-apiserver and the network namespace of the given process.
func startRelay(pid int, config Config) (*relay, error) {
	network, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, err
	}
	r := &relay{network: network, closers: []io.Closer{network}}
	errs := []error{r.forward(relayPort, config.APIServerPort), r.serveEgress(config.Dir)}
	for _, port := range config.SharedPorts {
		errs = append(errs, r.forward(port, port))
	}
	if err := errors.Join(errs...); err != nil {
		r.close()
		return nil, fmt.Errorf("starting the relay to the node's network: %w", err)
	}
	return r, nil
}

func (r *relay) close() {
	for _, closer := range r.closers {
		_ = closer.Close()
	}
}

// forward listens on a port of the node's address, and forwards each connection to a port of the host's loopback address.
func (r *relay) forward(nodePort, hostPort int) error {
	listener, err := inNetworkNamespace(r.network, func() (net.Listener, error) {
		return net.Listen("tcp4", net.JoinHostPort(NodeIP, strconv.Itoa(nodePort)))
	})
	if err != nil {
		return err
	}
	r.closers = append(r.closers, listener)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if server, err := net.Dial("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(hostPort))); err == nil {
					splice(client, server)
				}
			}()
		}
	}()
	return nil
}

// serveEgress runs the HTTP CONNECT proxy through which kube-apiserver reaches the cluster.
func (r *relay) serveEgress(dirPath string) error {
	if err := os.RemoveAll(filepath.Join(dirPath, egressSocket)); err != nil {
		return err
	}
	dir, err := os.Open(dirPath)
	if err != nil {
		return err
	}
	listener, err := net.Listen("unix", filepath.Join(fdPath(dir), egressSocket))
	if err != nil {
		return errors.Join(err, dir.Close())
	}
	server := &http.Server{Handler: http.HandlerFunc(r.tunnel), ReadHeaderTimeout: time.Minute}
	// The directory is closed last, because the listener removes its socket through the directory's file descriptor.
	r.closers = append(r.closers, server, listener, dir)
	go func() { _ = server.Serve(listener) }()
	return nil
}

func (r *relay) tunnel(w http.ResponseWriter, request *http.Request) {
	server, err := r.dial(request.Context(), request.URL.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	// The buffered reader can be ignored, because kube-apiserver sends no more data until it has received the response.
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		splice(client, server)
	}
}

// dial connects to a Pod or Service address from the node's network namespace, and to any other address from the host.
func (r *relay) dial(ctx context.Context, address string) (net.Conn, error) {
	dial := func() (net.Conn, error) {
		return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
	}
	if !inCluster(address) {
		return dial()
	}
	return inNetworkNamespace(r.network, dial)
}

func inCluster(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil &&
		(netip.MustParsePrefix(PodCIDR).Contains(parsed.Addr()) || netip.MustParsePrefix(ServiceCIDR).Contains(parsed.Addr()))
}

// inNetworkNamespace calls open on a thread that has entered a network namespace. A socket stays in the namespace in which it
// was opened, so any thread can use the result.
func inNetworkNamespace[T any](network *os.File, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var original *os.File
		if original, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return
		}
		defer original.Close()
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
		// If the thread cannot return to its original namespace, it stays locked, so that Go terminates it with this goroutine.
		if unix.Setns(int(original.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return socket, err
}

// splice copies data in both directions until either connection ends, and then closes both connections.
func splice(a, b net.Conn) {
	copyAndClose := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go copyAndClose(a, b)
	copyAndClose(b, a)
}
