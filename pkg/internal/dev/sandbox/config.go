package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/kubelet"
)

const (
	kubeAPIServer           = "kube-apiserver"
	kubeControllerManager   = "kube-controller-manager"
	kubeScheduler           = "kube-scheduler"
	convoyAPIServer         = "convoy-apiserver"
	convoyControllerManager = "convoy-controller-manager"
	convoyHookExecutor      = "convoy-hook-executor"
	convoyWebhook           = "convoy-webhook"
)

var (
	convoyPrograms = []string{convoyAPIServer, convoyControllerManager, convoyHookExecutor, convoyWebhook}
	// controlPlane runs whichever node does.
	controlPlane = []string{kubeAPIServer, kubeControllerManager}
	allPrograms  = slices.Concat(controlPlane, convoyPrograms, []string{kubeScheduler}, kubelet.Programs)
)

// Config describes a sandbox.
type Config struct {
	// Dir holds all of the sandbox's state.
	Dir string
	// BinDir holds the programs.
	BinDir string
	// Chart is the path of the Helm chart that gives convoy's programs their rights.
	Chart string
	Node  NodeKind
	Args  ProgramArgs
	// Fsync has Kubernetes' etcd wait for the disk, as it would in a real cluster.
	Fsync bool
	// WithoutConvoy leaves the cluster bare, for the chart to be installed in.
	WithoutConvoy bool
	// Images are archives for a real node to import.
	Images []string
}

// NodeKind says what becomes of Pods. It is a flag value.
type NodeKind string

const (
	// NodeAuto is NodeKubelet where that works, and NodeSimulated elsewhere.
	NodeAuto NodeKind = "auto"
	// NodeKubelet runs real containers.
	NodeKubelet NodeKind = "kubelet"
	// NodeSimulated reports that Pods work without running them.
	NodeSimulated NodeKind = "simulated"
	// NodeNone leaves Pods pending.
	NodeNone NodeKind = "none"
)

func (k *NodeKind) String() string { return string(*k) }

// Type names the value in a command's help.
func (k *NodeKind) Type() string { return "kind" }

// Set accepts the name of a kind.
func (k *NodeKind) Set(value string) error {
	if !slices.Contains([]NodeKind{NodeAuto, NodeKubelet, NodeSimulated, NodeNone}, NodeKind(value)) {
		return errors.New("must be auto, kubelet, simulated or none")
	}
	*k = NodeKind(value)
	return nil
}

// ProgramArgs holds, by program, arguments that follow the sandbox's own. It is a repeatable flag value.
type ProgramArgs map[string][]string

func (a *ProgramArgs) String() string {
	var pairs []string
	for _, program := range slices.Sorted(maps.Keys(*a)) {
		for _, arg := range (*a)[program] {
			pairs = append(pairs, program+"="+arg)
		}
	}
	return strings.Join(pairs, " ")
}

// Type names the value in a command's help.
func (a *ProgramArgs) Type() string { return "PROGRAM=ARG" }

// Set adds one argument for one program.
func (a *ProgramArgs) Set(value string) error {
	program, arg, _ := strings.Cut(value, "=")
	if arg == "" {
		return errors.New("must have the form PROGRAM=--flag=value")
	}
	if !slices.Contains(allPrograms, program) {
		return fmt.Errorf("%q is not one of %s", program, strings.Join(allPrograms, ", "))
	}
	if *a == nil {
		*a = ProgramArgs{}
	}
	(*a)[program] = append((*a)[program], arg)
	return nil
}
