package sandbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
	"github.com/convoy-release/convoy/pkg/internal/util/storeerror"
)

func (s *sandbox) startConvoyAPIServer(ctx context.Context) error {
	s.out.Print("Starting convoy")
	// kube-apiserver verifies the certificate against the DNS name of the Service, whichever address the Service points to.
	subject := pki.Subject{Name: convoyAPIServer, Hosts: []string{convoyAPIServer + "." + namespace + ".svc", loopback}}
	if err := s.cluster.Authority.IssueFiles(s.dir.pki(convoyAPIServer), subject); err != nil {
		return err
	}
	kubeconfig := s.dir.kubeconfig(convoyAPIServer)
	if err := s.run(convoyAPIServer,
		"--kubeconfig="+kubeconfig,
		"--authentication-kubeconfig="+kubeconfig,
		"--authorization-kubeconfig="+kubeconfig,
		"--bind-address="+loopback,
		"--secure-port="+s.ports.ConvoyAPIServer.String(),
		"--tls-cert-file="+s.dir.pki(convoyAPIServer+".crt"),
		"--tls-private-key-file="+s.dir.pki(convoyAPIServer+".key"),
		"--data-dir="+s.dir.path("data"),
	); err != nil {
		return err
	}
	return s.awaitReadyz(ctx, convoyAPIServer, "https://"+s.ports.ConvoyAPIServer.address())
}

func (s *sandbox) startConvoyControllers(ctx context.Context) error {
	controllers := []struct {
		name  string
		ports controllerPorts
		args  []string
	}{
		{convoyControllerManager, s.ports.ControllerManager, []string{"--cache-dir=" + s.dir.path("cache"), "--triggers"}},
		{convoyHookExecutor, s.ports.HookExecutor, nil},
		{convoyWebhook, s.ports.Webhook, []string{"--bind-address=" + s.ports.WebhookCalls.address()}},
	}
	for _, c := range controllers {
		if err := s.run(c.name, append(c.args,
			"--kubeconfig="+s.dir.kubeconfig(c.name),
			"--health-probe-bind-address="+c.ports.Health.address(),
			"--metrics-bind-address="+c.ports.Metrics.address(),
		)...); err != nil {
			return err
		}
	}
	if err := s.checkStoreAvailable(ctx); err != nil {
		s.out.Printf("%v", err)
	}
	for _, c := range controllers {
		if err := s.awaitReadyz(ctx, c.name, "http://"+c.ports.Health.address()); err != nil {
			return err
		}
	}
	return nil
}

// checkStoreAvailable returns the API server's error if the server serves no objects because its store was lost. It ignores all
// other errors.
func (s *sandbox) checkStoreAvailable(ctx context.Context) error {
	if err := s.get(ctx, "/apis/"+coreAPI.String()+"/clusters").Error(); storeerror.IsAwaitingRestore(err) {
		return err
	}
	return nil
}

func (s *sandbox) awaitReadyz(ctx context.Context, program, baseURL string) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.cluster.Authority.Cert)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	defer client.CloseIdleConnections()

	return process.Await(ctx, program, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, baseURL+"/readyz", nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s returned %s; see %s", request.URL, response.Status, s.dir.log(program))
		}
		return nil
	})
}
