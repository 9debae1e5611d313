package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/keyutil"

	"github.com/convoy-release/convoy/pkg/internal/apiserver/etcd"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/kubelet"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/pki"
	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// frontProxy is the name in the client certificate with which kube-apiserver proxies requests to an aggregated API server.
const frontProxy = "front-proxy"

// highRateLimitArgs raises the client rate limit of Kubernetes' controllers. The default limit would slow down every test.
var highRateLimitArgs = []string{"--kube-api-qps=1000", "--kube-api-burst=2000"}

func (s *sandbox) startKubeAPIServer(ctx context.Context) error {
	s.out.Print("Starting Kubernetes")
	if err := s.writeKubernetesCredentials(); err != nil {
		return err
	}
	store, err := etcd.Start(ctx, etcd.Config{Dir: s.dir.path("etcd"), NoFsync: !s.config.Fsync})
	if err != nil {
		return err
	}
	s.onStop(store.Close)
	go func() {
		select {
		case err := <-store.Err():
			s.fail(err)
		case <-ctx.Done():
		}
	}()

	if err := s.run(kubeAPIServer, s.kubeAPIServerArgs(store.Endpoint())...); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	return process.Await(ctx, kubeAPIServer, func(ctx context.Context) error {
		if err := s.get(ctx, "/readyz").Error(); err != nil {
			return err
		}
		// An aggregated API server reads the CAs that it trusts from this ConfigMap, which is created shortly after
		// kube-apiserver becomes ready.
		_, err := s.client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "extension-apiserver-authentication", metav1.GetOptions{})
		return err
	})
}

func (s *sandbox) writeKubernetesCredentials() error {
	// The front proxy can act as any user, so it needs a separate CA that signs no ordinary client certificates.
	frontAuthority, err := pki.LoadAuthority(s.dir.pki("front-proxy-ca"), "convoy-sandbox-front-proxy")
	if err != nil {
		return err
	}
	if _, _, err := keyutil.LoadOrGenerateKeyFile(s.dir.pki("service-accounts.key")); err != nil {
		return err
	}
	return errors.Join(
		frontAuthority.IssueFiles(s.dir.pki(frontProxy), pki.Subject{Name: frontProxy}),
		s.cluster.Authority.IssueFiles(s.dir.pki(kubeAPIServer), pki.Subject{Name: kubeAPIServer, Hosts: []string{
			loopback, "localhost", kubelet.NodeIP, kubelet.APIServerIP,
			"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		}}),
		s.cluster.WriteCertificateKubeconfig(s.dir.adminKubeconfig(), pki.Administrator("admin")),
		// All controllers share this identity. With a separate ServiceAccount for each controller, they take several seconds
		// longer to start.
		s.cluster.WriteCertificateKubeconfig(s.dir.kubeconfig(kubeControllerManager), pki.Administrator("system:"+kubeControllerManager)),
		s.cluster.WriteCertificateKubeconfig(s.dir.kubeconfig(kubeScheduler), pki.Subject{Name: "system:" + kubeScheduler}),
	)
}

func (s *sandbox) kubeAPIServerArgs(etcdEndpoint string) []string {
	args := []string{
		"--etcd-servers=" + etcdEndpoint,
		"--bind-address=" + loopback,
		"--secure-port=" + s.ports.KubeAPIServer.String(),
		"--tls-cert-file=" + s.dir.pki(kubeAPIServer+".crt"),
		"--tls-private-key-file=" + s.dir.pki(kubeAPIServer+".key"),
		"--client-ca-file=" + s.dir.pki("ca.crt"),
		"--authorization-mode=Node,RBAC",
		// OpenShift turns this plugin on, and it requires more permissions to set an owner reference.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--allow-privileged",
		"--service-cluster-ip-range=" + kubelet.ServiceCIDR,
		"--service-account-key-file=" + s.dir.pki("service-accounts.key"),
		"--service-account-signing-key-file=" + s.dir.pki("service-accounts.key"),
		"--requestheader-client-ca-file=" + s.dir.pki("front-proxy-ca.crt"),
		"--requestheader-allowed-names=" + frontProxy,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-uid-headers=X-Remote-Uid",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=" + s.dir.pki(frontProxy+".crt"),
		"--proxy-client-key-file=" + s.dir.pki(frontProxy+".key"),
		// Without this flag, any open watch delays the shutdown.
		"--shutdown-watch-termination-grace-period=500ms",
		// Pods cannot reach the machine's loopback address, so kubelet.Node.Join publishes the endpoint of the "kubernetes"
		// Service instead.
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none",
	}
	// A repeated flag would add an issuer instead of replacing this one, and a cluster cannot trust another cluster that has the
	// same issuer.
	const issuerFlag = "--service-account-issuer="
	if !slices.ContainsFunc(s.config.Args[kubeAPIServer], func(arg string) bool { return strings.HasPrefix(arg, issuerFlag) }) {
		args = append(args, issuerFlag+"https://kubernetes.default.svc.cluster.local")
	}
	if s.kubelet != nil {
		args = append(args, s.kubelet.APIServerArgs()...)
	}
	return args
}

// environmentOf keeps kube-apiserver on loopback if no Pod can run. It would otherwise call a chart's webhook at the address of
// its Service, on the machine's network. Nothing listens at the proxy's address, and Go uses no proxy for loopback.
func (s *sandbox) environmentOf(program string) []string {
	if program != kubeAPIServer || s.kubelet != nil {
		return nil
	}
	return []string{"HTTPS_PROXY=http://" + loopback + ":1", "NO_PROXY=localhost"}
}

func (s *sandbox) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", s.dir.adminKubeconfig())
	if err != nil {
		return err
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	if s.client, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	s.dynamic, err = dynamic.NewForConfig(config)
	return err
}

// get sends one GET request to kube-apiserver. It does not retry, because retries would slow down the callers that poll.
func (s *sandbox) get(ctx context.Context, path string) rest.Result {
	return s.client.Discovery().RESTClient().Get().AbsPath(path).MaxRetries(0).Do(ctx)
}

func (s *sandbox) startKubeControllerManager(context.Context) error {
	return s.run(kubeControllerManager, slices.Concat(highRateLimitArgs, []string{
		"--kubeconfig=" + s.dir.kubeconfig(kubeControllerManager),
		"--secure-port=0",
		"--leader-elect=false",
		"--root-ca-file=" + s.dir.pki("ca.crt"),
		"--service-account-private-key-file=" + s.dir.pki("service-accounts.key"),
		// The default is a directory under /usr, which kube-controller-manager would create.
		"--flex-volume-plugin-dir=" + s.dir.path("volume-plugins"),
		"--node-monitor-period=1s",
	})...)
}

// awaitGarbageCollector waits until the garbage collector has discovered convoy's kinds. It creates a ConfigMap that is owned
// by a nonexistent Release, and waits until the garbage collector deletes the ConfigMap.
func (s *sandbox) awaitGarbageCollector(ctx context.Context) error {
	if isServed := s.checkStoreAvailable(ctx) == nil; !isServed {
		// While convoy serves no objects, the garbage collector cannot find out that the Release does not exist.
		return nil
	}
	configMaps := s.client.CoreV1().ConfigMaps(namespace)
	probe, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "sandbox-probe-",
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: coreAPI.String(), Kind: "Release", Name: "sandbox-probe", UID: uuid.NewUUID()},
		},
	}}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("probing the garbage collector: %w", err)
	}
	return process.Await(ctx, kubeControllerManager, func(ctx context.Context) error {
		if _, err := configMaps.Get(ctx, probe.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the garbage collector has not deleted the probe ConfigMap yet"), err)
		}
		return nil
	})
}

// awaitDefaultServiceAccount waits for the default ServiceAccount, because Pods cannot be created until it exists.
func (s *sandbox) awaitDefaultServiceAccount(ctx context.Context) error {
	return process.Await(ctx, kubeControllerManager, func(ctx context.Context) error {
		_, err := s.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}
