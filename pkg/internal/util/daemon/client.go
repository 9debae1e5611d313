package daemon

import (
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// ClientOptions holds the flags that are common to the programs that are clients of convoy's API.
type ClientOptions struct {
	ProbeAddress, MetricsAddress string

	kubeconfig string
}

// AddFlags adds the flags, and sets their defaults.
func (o *ClientOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "Path to the kubeconfig of the cluster that serves convoy's API. By default, the Pod's ServiceAccount is used.")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "The address on which to serve /healthz and /readyz. Set it to 0 to disable them.")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "The address on which to serve /metrics. Set it to 0 to disable the endpoint.")
}

// Config returns the client configuration for the cluster, with the program's name as the user agent.
func (o *ClientOptions) Config(program string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("loading the cluster's client configuration (outside a Pod, set --kubeconfig): %w", err)
	}
	config.UserAgent = program
	return config, nil
}
