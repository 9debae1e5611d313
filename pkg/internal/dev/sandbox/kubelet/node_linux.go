package kubelet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applydiscoveryv1 "k8s.io/client-go/applyconfigurations/discovery/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// stopGrace is how long the node has to stop its daemons and containers before all of it is killed.
const stopGrace = 20 * time.Second

// The sandbox writes two JSON values to init's standard input: the Config, and later a joinOrder. The end of that
// input stops the node, so it stops when the sandbox is killed too. Init answers with reports.
type joinOrder struct{}

type report struct {
	// Started says that the container runtime works.
	Started bool
	Exit    *process.Exit
	// Failure is why init is about to end.
	Failure string
}

// Node is a running node, seen from outside its namespaces.
type Node struct {
	config Config
	init   *exec.Cmd
	orders io.WriteCloser
	// ended is closed when init, and with it every process of the node, is gone.
	ended chan struct{}
	relay *relay
}

// Start makes the node's namespaces, and returns once a container has run in them. The kubelet waits for Join.
func Start(ctx context.Context, config Config, authority *pki.Authority, handlers Handlers) (*Node, error) {
	if err := checkMachine(config.BinDir); err != nil {
		return nil, err
	}
	if err := writeFiles(config, authority); err != nil {
		return nil, err
	}
	n := &Node{config: config, ended: make(chan struct{})}
	reports, err := n.startInit()
	if err != nil {
		return nil, fmt.Errorf("making namespaces: %w", err)
	}

	started := make(chan error, 1)
	go n.follow(reports, started, handlers)
	// If init is not there to read this, its end is reported as the failure.
	_ = json.NewEncoder(n.orders).Encode(config)
	select {
	case err = <-started:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err == nil {
		n.relay, err = startRelay(n.init.Process.Pid, config)
	}
	if err != nil {
		return nil, errors.Join(err, n.Stop())
	}
	return n, nil
}

func checkMachine(binDir string) error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	for _, name := range []string{kubelet, kubeProxy, "node/bin/" + containerd} {
		if _, err := os.Stat(filepath.Join(binDir, name)); err != nil {
			return fmt.Errorf("%s is not in %s; `make build` gets it as root on Debian", name, binDir)
		}
	}
	return nil
}

func (n *Node) startInit() (io.Reader, error) {
	log, err := process.OpenLog(n.logPath("node"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	// This path leads to the running executable even after a build has replaced it.
	n.init = exec.Command("/proc/self/exe", InitCommand)
	n.init.Args[0] = os.Args[0]
	n.init.Stderr = log
	n.init.Env = daemonEnv
	n.init.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	if n.orders, err = n.init.StdinPipe(); err != nil {
		return nil, err
	}
	reports, err := n.init.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return reports, n.init.Start()
}

// follow reads init's reports to their end. Trouble goes to started until the node has started, then to the handlers.
func (n *Node) follow(reports io.Reader, started chan<- error, handlers Handlers) {
	defer close(n.ended)

	fail := func(err error) { started <- err }
	failure := fmt.Errorf("the node ended; see %s", n.logPath("node"))
	decoder := json.NewDecoder(reports)
	for {
		var r report
		if decoder.Decode(&r) != nil {
			break
		}
		switch {
		case r.Started:
			started <- nil
			fail = handlers.OnFailure
		case r.Exit != nil:
			r.Exit.Log = n.logPath(r.Exit.Name)
			handlers.OnExit(*r.Exit)
		default:
			failure = errors.New(r.Failure)
		}
	}
	// The exit status adds nothing to the report.
	_ = n.init.Wait()
	fail(failure)
}

func (n *Node) logPath(name string) string {
	return filepath.Join(n.config.LogDir, name+".log")
}

// APIServerArgs returns the flags with which kube-apiserver reaches the node. kube-apiserver must run
// in the parent of the node's directory.
func (n *Node) APIServerArgs() []string {
	etc := filepath.Join(n.config.Dir, "etc")
	return []string{
		"--egress-selector-config-file=" + filepath.Join(etc, "egress.yaml"),
		"--kubelet-preferred-address-types=InternalIP",
		"--kubelet-certificate-authority=" + filepath.Join(etc, "ca.crt"),
		"--kubelet-client-certificate=" + filepath.Join(etc, "kubelet-client.crt"),
		"--kubelet-client-key=" + filepath.Join(etc, "kubelet-client.key"),
	}
}

// HasDNS reports whether Pods can look up Services by name.
func (n *Node) HasDNS() bool {
	return hasDNS(n.config.BinDir)
}

func hasDNS(binDir string) bool {
	_, err := os.Stat(filepath.Join(binDir, coreDNS))
	return err == nil
}

// Join points the Service "kubernetes" at the relay, and starts the daemons that need kube-apiserver.
func (n *Node) Join(ctx context.Context, client kubernetes.Interface) error {
	slice := applydiscoveryv1.EndpointSlice("kubernetes", metav1.NamespaceDefault).
		WithLabels(map[string]string{discoveryv1.LabelServiceName: "kubernetes"}).
		WithAddressType(discoveryv1.AddressTypeIPv4).
		WithEndpoints(applydiscoveryv1.Endpoint().WithAddresses(NodeIP)).
		WithPorts(applydiscoveryv1.EndpointPort().WithName("https").WithPort(relayPort))
	options := metav1.ApplyOptions{FieldManager: "convoy-sandbox", Force: true}
	if _, err := client.DiscoveryV1().EndpointSlices(metav1.NamespaceDefault).Apply(ctx, slice, options); err != nil {
		return fmt.Errorf("publishing the API server's endpoint: %w", err)
	}
	return json.NewEncoder(n.orders).Encode(joinOrder{})
}

// CheckNetwork succeeds once Services and the name server answer on the node.
func (n *Node) CheckNetwork(ctx context.Context) error {
	ports := map[string]int{APIServerIP: 443}
	if n.HasDNS() {
		ports[NodeIP] = 53
	}
	for ip, port := range ports {
		conn, err := n.relay.dial(ctx, net.JoinHostPort(ip, strconv.Itoa(port)))
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	return nil
}

// Stop ends every process of the node, whose mounts and network go with them, and removes its cgroups.
func (n *Node) Stop() error {
	if n.relay != nil {
		n.relay.close()
	}
	_ = n.orders.Close()
	kill := time.AfterFunc(stopGrace, func() { _ = n.init.Process.Kill() })
	defer kill.Stop()
	<-n.ended
	// Init has done this already, unless it was killed.
	return cgroupFor(n.config.Dir).remove()
}
