package argocd

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	namevalidation "k8s.io/apimachinery/pkg/util/validation"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/api/validation"
	"github.com/convoy-release/convoy/pkg/internal/util/address"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// Argo CD's own cluster.
const (
	localName   = "in-cluster"
	localServer = "https://kubernetes.default.svc"
)

// cluster returns the name of the Cluster for the Application's destination.
func (t *translation) cluster() string {
	to, at := t.app.Spec.Destination, specPath.Child("destination")
	cluster := &core.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: localName},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
	}
	switch server := strings.TrimSuffix(address.Public(to.Server), "/"); {
	case (to.Server == "") == (to.Name == ""):
		t.fail(at, "set exactly one of server and name")
		return ""
	case to.Name == localName || server == localServer:
	case to.Name != "":
		if cluster.Name = to.Name; len(namevalidation.IsDNS1123Label(to.Name)) > 0 {
			cluster.Name = sharedName(to.Name, to.Name)
		}
		t.makeAgentless(cluster, "", to.Name)
	case server == "":
		t.fail(at.Child("server"), "must be a URL")
		return ""
	default:
		_, host, _ := strings.Cut(server, "://")
		cluster.Name = sharedName(host, server)
		t.makeAgentless(cluster, server, server)
	}
	t.share(cluster, cluster.Name, at, validation.ValidateCluster(cluster))
	return cluster.Name
}

// makeAgentless has a Cluster take its credentials from a Secret of its own name. An Application holds none.
func (t *translation) makeAgentless(cluster *core.Cluster, server, purpose string) {
	cluster.Spec = core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: &core.AgentlessConnection{
		Server: server,
		Auth: core.ClusterAuth{
			Type:       core.ClusterAuthKubeconfig,
			Kubeconfig: &core.KubeconfigAuth{SecretRef: core.KeyReference{Name: cluster.Name, Key: "kubeconfig"}},
		},
	}}
	t.need("secret generic", cluster.Name, "kubeconfig", purpose)
}

// sharedName depends on nothing but what is named, so that separate imports into a namespace agree.
func sharedName(readable string, identity ...any) string {
	const hashLength = 6
	return naming.Name(readable, naming.Hash(identity...)[:hashLength])
}
