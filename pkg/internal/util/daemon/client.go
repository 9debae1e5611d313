package daemon

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ClientOptions are the flags of each program that works through convoy's API.
type ClientOptions struct {
	ProbeAddress, MetricsAddress string

	kubeconfig string
}

// AddFlags adds the flags, and sets their defaults.
func (o *ClientOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The kubeconfig of the cluster that serves convoy's API. The default is the Pod's own ServiceAccount.")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz, or 0 for nowhere.")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "Where to serve /metrics, or 0 for nowhere.")
}

// Config says how a program reaches the cluster.
func (o *ClientOptions) Config(program string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	config.UserAgent = program
	return config, nil
}
