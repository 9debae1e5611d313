package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

const loopback = "127.0.0.1"

// The sandbox chooses ports below the range of ephemeral ports. Otherwise an outgoing connection could take the port of a
// program while that program restarts.
const firstPort, portCount = 20000, 10000

// busyPortTimeout is how long the sandbox waits for a stored port to become free. The programs of a killed sandbox need a
// moment to exit and release their ports.
const busyPortTimeout = time.Second

// port is a TCP port on loopback.
type port int

func (p port) String() string  { return strconv.Itoa(int(p)) }
func (p port) address() string { return net.JoinHostPort(loopback, p.String()) }

// ports lists the ports on which a sandbox listens. They are stored in a file and reused, because kubeconfigs and
// GitRepositories contain these addresses.
type ports struct {
	KubeAPIServer     port            `json:"kubeAPIServer"`
	Git               port            `json:"git"`
	ConvoyAPIServer   port            `json:"convoyAPIServer"`
	ControllerManager controllerPorts `json:"controllerManager"`
	HookExecutor      controllerPorts `json:"hookExecutor"`
	Webhook           controllerPorts `json:"webhook"`
	WebhookCalls      port            `json:"webhookCalls"`

	locks []net.PacketConn
}

type controllerPorts struct {
	Health  port `json:"health"`
	Metrics port `json:"metrics"`
}

// reservePorts reserves the ports that are stored in a file, chooses new ports for any that are missing or in use, and writes
// the result to the file. It calls moved for each stored port that it had to replace.
func reservePorts(path string, moved func(from, to port)) (*ports, error) {
	p := &ports{}
	stored, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(stored, p)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}

	for _, slot := range []*port{
		&p.KubeAPIServer, &p.Git, &p.ConvoyAPIServer,
		&p.ControllerManager.Health, &p.ControllerManager.Metrics, &p.HookExecutor.Health, &p.HookExecutor.Metrics,
		&p.Webhook.Health, &p.Webhook.Metrics, &p.WebhookCalls,
	} {
		previous := *slot
		if *slot, err = p.reserve(previous); err != nil {
			p.release()
			return nil, err
		}
		if previous != 0 && previous != *slot {
			moved(previous, *slot)
		}
	}

	content, err := json.MarshalIndent(p, "", "  ")
	if err == nil {
		err = process.WriteFile(path, string(content)+"\n")
	}
	if err != nil {
		p.release()
		return nil, err
	}
	return p, nil
}

func (p *ports) reserve(preferred port) (port, error) {
	for deadline := time.Now().Add(busyPortTimeout); preferred != 0 && time.Now().Before(deadline); time.Sleep(busyPortTimeout / 50) {
		if p.tryReserve(preferred) == nil {
			return preferred, nil
		}
	}
	var err error
	for range 100 {
		candidate := port(firstPort + rand.IntN(portCount))
		if err = p.tryReserve(candidate); err == nil {
			return candidate, nil
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}

// tryReserve checks that a TCP port is free, and binds the UDP port with the same number. The UDP socket acts as a lock: it
// stops other sandboxes from choosing the port, but leaves the TCP port free for the program that will listen on it.
func (p *ports) tryReserve(candidate port) error {
	lock, err := net.ListenPacket("udp", candidate.address())
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", candidate.address())
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	p.locks = append(p.locks, lock)
	return probe.Close()
}

func (p *ports) release() {
	for _, lock := range p.locks {
		_ = lock.Close()
	}
}
