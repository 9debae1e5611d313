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
	// controlPlane lists the Kubernetes programs that run with every kind of node.
	controlPlane = []string{kubeAPIServer, kubeControllerManager}
	allPrograms  = slices.Concat(controlPlane, convoyPrograms, []string{kubeScheduler}, kubelet.Programs)
)

// Config describes a sandbox.
type Config struct {
	// Dir is the directory for all of the sandbox's state.
	Dir string
	// BinDir is the directory that contains the programs.
	BinDir string
	// Chart is the path of the Helm chart that defines the RBAC permissions of convoy's programs.
	Chart string
	Node  NodeKind
	Args  ProgramArgs
	// Fsync makes the etcd of Kubernetes sync each write to disk, as in a real cluster.
	Fsync bool
	// WithoutConvoy starts only Kubernetes, so that convoy can be installed with its Helm chart.
	WithoutConvoy bool
	// Images are the paths of container image archives to import into the node, if it runs a kubelet.
	Images []string
}

// NodeKind selects how the sandbox runs Pods. It implements pflag.Value.
type NodeKind string

const (
	// NodeAuto selects NodeKubelet if the machine can run containers, and NodeSimulated otherwise.
	NodeAuto NodeKind = "auto"
	// NodeKubelet runs real containers.
	NodeKubelet NodeKind = "kubelet"
	// NodeSimulated reports Pods as ready or succeeded without running them.
	NodeSimulated NodeKind = "simulated"
	// NodeNone leaves Pods pending.
	NodeNone NodeKind = "none"
)

func (k *NodeKind) String() string { return string(*k) }

// Type returns the name that the flag's help shows for the value.
func (k *NodeKind) Type() string { return "kind" }

// Set accepts the name of a kind.
func (k *NodeKind) Set(value string) error {
	if !slices.Contains([]NodeKind{NodeAuto, NodeKubelet, NodeSimulated, NodeNone}, NodeKind(value)) {
		return errors.New("must be auto, kubelet, simulated or none")
	}
	*k = NodeKind(value)
	return nil
}

// ProgramArgs maps the name of a program to extra arguments, which are passed after the arguments that the sandbox sets. It
// implements pflag.Value for a repeatable flag.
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

// Type returns the name that the flag's help shows for the value.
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
