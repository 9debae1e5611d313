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

// stopGracePeriod is how long the node has to stop its daemons and containers before all of its processes are killed.
const stopGracePeriod = 20 * time.Second

// joinCommand tells init to start the daemons that need kube-apiserver.
//
// The sandbox writes two JSON values to the standard input of init: first the Config, and later a joinCommand. The node stops
// when that input is closed, so it also stops when the sandbox is killed.
type joinCommand struct{}

// report is a JSON message that init writes to its standard output for the sandbox.
type report struct {
	// Started is true when the container runtime works.
	Started bool
	Exit    *process.Exit
	// Failure is the error with which init is about to exit.
	Failure string
}

// Node controls a running node from outside its namespaces.
type Node struct {
	config   Config
	init     *exec.Cmd
	commands io.WriteCloser
	// exited is closed when init has exited. The kernel then has killed all other processes of the node too.
	exited chan struct{}
	relay  *relay
}

// Start creates the node's namespaces, and returns when a test container has run in them. The kubelet does not start until Join
// is called.
func Start(ctx context.Context, config Config, authority *pki.Authority, handlers Handlers) (*Node, error) {
	if err := checkHost(config.BinDir); err != nil {
		return nil, err
	}
	if err := writeFiles(config, authority); err != nil {
		return nil, err
	}
	n := &Node{config: config, exited: make(chan struct{})}
	reports, err := n.startInit()
	if err != nil {
		return nil, fmt.Errorf("creating the node's Linux namespaces: %w", err)
	}

	started := make(chan error, 1)
	go n.readReports(reports, started, handlers)
	// The error is ignored. If init has already exited, readReports reports the failure.
	_ = json.NewEncoder(n.commands).Encode(config)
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

func checkHost(binDir string) error {
	if os.Geteuid() != 0 {
		return errors.New("the sandbox is not running as root")
	}
	for _, name := range []string{kubelet, kubeProxy, "node/bin/" + containerd} {
		if _, err := os.Stat(filepath.Join(binDir, name)); err != nil {
			return fmt.Errorf("%s is not in %s; to get it, run `make build` as root on Debian or Ubuntu", name, binDir)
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

	// This path refers to the running executable even after a new build has replaced the file.
	n.init = exec.Command("/proc/self/exe", InitCommand)
	n.init.Args[0] = os.Args[0]
	n.init.Stderr = log
	n.init.Env = daemonEnv
	n.init.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	if n.commands, err = n.init.StdinPipe(); err != nil {
		return nil, err
	}
	reports, err := n.init.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return reports, n.init.Start()
}

// readReports reads the reports of init until init exits. A failure before the node has started is sent to the started channel.
// Later failures are passed to the handlers.
func (n *Node) readReports(reports io.Reader, started chan<- error, handlers Handlers) {
	defer close(n.exited)

	fail := func(err error) { started <- err }
	failure := fmt.Errorf("the node exited; see %s", n.logPath("node"))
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
	// The exit status is ignored, because the reports describe the failure.
	_ = n.init.Wait()
	fail(failure)
}

func (n *Node) logPath(name string) string {
	return filepath.Join(n.config.LogDir, name+".log")
}

// APIServerArgs returns the flags that kube-apiserver needs to reach the node. The working directory of kube-apiserver must be
// the parent of the node's directory.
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
	return json.NewEncoder(n.commands).Encode(joinCommand{})
}

// CheckNetwork returns an error unless the Service "kubernetes" and the name server, if there is one, accept connections from
// the node.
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

// Stop stops every process of the node, which also removes its mounts and its network. It then removes the node's cgroups.
func (n *Node) Stop() error {
	if n.relay != nil {
		n.relay.close()
	}
	_ = n.commands.Close()
	kill := time.AfterFunc(stopGracePeriod, func() { _ = n.init.Process.Kill() })
	defer kill.Stop()
	<-n.exited
	// Init has already removed the cgroups, unless it was killed.
	return cgroupFor(n.config.Dir).remove()
}
