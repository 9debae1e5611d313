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

// These are the name and the URL by which Argo CD refers to the cluster in which it runs.
const (
	localName   = "in-cluster"
	localServer = "https://kubernetes.default.svc"
)

// cluster adds a Cluster for the Application's destination to the result, and returns the name of the Cluster.
func (t *translation) cluster() string {
	dest, fldPath := t.app.Spec.Destination, specPath.Child("destination")
	cluster := &core.Cluster{
		TypeMeta:   metav1.TypeMeta{APIVersion: core.SchemeGroupVersion.String(), Kind: "Cluster"},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: localName},
		Spec:       core.ClusterSpec{ConnectionMode: core.ConnectionInCluster},
	}
	switch server := strings.TrimSuffix(address.WithoutCredentials(dest.Server), "/"); {
	case (dest.Server == "") == (dest.Name == ""):
		t.fail(fldPath, "set exactly one of server and name")
		return ""
	case dest.Name == localName || server == localServer:
	case dest.Name != "":
		if cluster.Name = dest.Name; len(namevalidation.IsDNS1123Label(dest.Name)) > 0 {
			cluster.Name = sharedName(dest.Name, dest.Name)
		}
		t.setAgentless(cluster, "", dest.Name)
	case server == "":
		t.fail(fldPath.Child("server"), "must be a URL, such as https://cluster.example.com:6443")
		return ""
	default:
		_, host, _ := strings.Cut(server, "://")
		cluster.Name = sharedName(host, server)
		t.setAgentless(cluster, server, server)
	}
	t.addShared(cluster, cluster.Name, fldPath, validation.ValidateCluster(cluster))
	return cluster.Name
}

// setAgentless configures a Cluster to connect with a kubeconfig from a Secret that has the same name as the Cluster. The user
// must create that Secret, because an Application contains no credentials.
func (t *translation) setAgentless(cluster *core.Cluster, server, purpose string) {
	cluster.Spec = core.ClusterSpec{ConnectionMode: core.ConnectionAgentless, Agentless: &core.AgentlessConnection{
		Server: server,
		Auth: core.ClusterAuth{
			Type:       core.ClusterAuthKubeconfig,
			Kubeconfig: &core.KubeconfigAuth{SecretRef: core.KeyReference{Name: cluster.Name, Key: "kubeconfig"}},
		},
	}}
	t.addCredentialCommand("secret generic", cluster.Name, "kubeconfig", purpose)
}

// sharedName returns a name for a Cluster or a source. The name depends only on the arguments, so that separate imports into one
// namespace give the same name to the same cluster or repository.
func sharedName(readable string, identity ...any) string {
	const hashLength = 6
	return naming.Name(readable, naming.Hash(identity...)[:hashLength])
}
