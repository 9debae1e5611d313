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
	// relayPort is where the node finds kube-apiserver, at the node's own address.
	relayPort = 6443
	// egressSocket is where kube-apiserver asks for connections, in the node's directory.
	egressSocket = "egress.sock"
)

// relay carries connections between the machine's network and the node's, with a socket in each.
type relay struct {
	network *os.File
	closers []io.Closer
}

// startRelay joins kube-apiserver to the network namespace of a process.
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
		return nil, fmt.Errorf("connecting the node: %w", err)
	}
	return r, nil
}

func (r *relay) close() {
	for _, closer := range r.closers {
		_ = closer.Close()
	}
}

// forward offers a port of the machine's loopback address at the node's address.
func (r *relay) forward(nodePort, machinePort int) error {
	listener, err := inNetwork(r.network, func() (net.Listener, error) {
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
				if server, err := net.Dial("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(machinePort))); err == nil {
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
	listener, err := net.Listen("unix", filepath.Join(pathOf(dir), egressSocket))
	if err != nil {
		return errors.Join(err, dir.Close())
	}
	server := &http.Server{Handler: http.HandlerFunc(r.tunnel), ReadHeaderTimeout: time.Minute}
	// The listener removes its socket by a path that needs the directory open.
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
	// kube-apiserver sends nothing more before it has the answer, so nothing is left in the buffer.
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		splice(client, server)
	}
}

// dial connects from the node to an address of the cluster, and from the machine to any other.
func (r *relay) dial(ctx context.Context, address string) (net.Conn, error) {
	dial := func() (net.Conn, error) {
		return (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
	}
	if !inCluster(address) {
		return dial()
	}
	return inNetwork(r.network, dial)
}

func inCluster(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err == nil &&
		(netip.MustParsePrefix(PodCIDR).Contains(parsed.Addr()) || netip.MustParsePrefix(ServiceCIDR).Contains(parsed.Addr()))
}

// inNetwork calls open on a thread that has entered a network namespace. A socket stays where it was opened.
func inNetwork[T any](network *os.File, open func() (T, error)) (socket T, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		var home *os.File
		if home, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return
		}
		defer home.Close()
		if err = unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err == nil {
			socket, err = open()
		}
		// A thread that cannot go home stays locked, and so ends with this goroutine.
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
	}()
	<-done
	return socket, err
}

// splice copies in both directions until either ends, and closes both connections.
func splice(a, b net.Conn) {
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(a, b)
	pump(b, a)
}
