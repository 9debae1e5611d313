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

// The ports lie below those that kernels give to outgoing connections, which could otherwise take the port of a
// program while it restarts.
const firstPort, portCount = 20000, 10000

// patience is how long a stored port may stay busy. The programs of a killed sandbox take a moment to let go of theirs.
const patience = time.Second

// port is a TCP port on loopback.
type port int

func (p port) String() string  { return strconv.Itoa(int(p)) }
func (p port) address() string { return net.JoinHostPort(loopback, p.String()) }

// ports is where a sandbox listens. It is stored, because kubeconfigs and GitRepositories hold these addresses.
type ports struct {
	KubeAPIServer     port            `json:"kubeAPIServer"`
	Git               port            `json:"git"`
	ConvoyAPIServer   port            `json:"convoyAPIServer"`
	ControllerManager controllerPorts `json:"controllerManager"`
	HookExecutor      controllerPorts `json:"hookExecutor"`
	Webhook           controllerPorts `json:"webhook"`
	WebhookCalls      port            `json:"webhookCalls"`

	claims []net.PacketConn
}

type controllerPorts struct {
	Health  port `json:"health"`
	Metrics port `json:"metrics"`
}

// reservePorts takes the ports stored in a file, picks others for those that are missing or busy, and stores the result.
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
	for deadline := time.Now().Add(patience); preferred != 0 && time.Now().Before(deadline); time.Sleep(patience / 50) {
		if p.claim(preferred) == nil {
			return preferred, nil
		}
	}
	var err error
	for range 100 {
		candidate := port(firstPort + rand.IntN(portCount))
		if err = p.claim(candidate); err == nil {
			return candidate, nil
		}
	}
	return 0, fmt.Errorf("finding a free port: %w", err)
}

// claim checks that a TCP port is free, and holds the UDP port of the same number. That keeps other sandboxes away
// from the TCP port while it stays free for the program that is to listen on it.
func (p *ports) claim(candidate port) error {
	claim, err := net.ListenPacket("udp", candidate.address())
	if err != nil {
		return err
	}
	probe, err := net.Listen("tcp", candidate.address())
	if err != nil {
		return errors.Join(err, claim.Close())
	}
	p.claims = append(p.claims, claim)
	return probe.Close()
}

func (p *ports) release() {
	for _, claim := range p.claims {
		_ = claim.Close()
	}
}
