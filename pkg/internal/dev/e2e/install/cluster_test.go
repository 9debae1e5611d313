package install

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func storageClass(name, provisioner string, isDefault bool) string {
	return fmt.Sprintf("---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: %s,\n"+
		" metadata: {name: %s, annotations: {storageclass.kubernetes.io/is-default-class: '%t'}}}\n", provisioner, name, isDefault)
}

func persistentVolume(spec string) string {
	return "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: spare},\n" +
		" spec: {capacity: {storage: 8Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /unused}, " + spec + "}}\n"
}

func pvc(name, spec string) string {
	return "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: " + name + ", labels: {app.kubernetes.io/managed-by: Helm},\n" +
		" annotations: {meta.helm.sh/release-name: convoy, meta.helm.sh/release-namespace: checks}},\n" +
		" spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}, " + spec + "}}\n"
}

func TestHelmFailsEarlyIfTheAPIServerCouldNotStart(t *testing.T) {
	createRestricted(appIn(t, "checks"))
	const (
		ownPVC    = "convoy-apiserver-data"
		ebsDriver = "---\n{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: ebs.csi.aws.com}, spec: {}}\n"
		etcd      = `storage: {etcd: {endpoints: ["https://etcd:2379"], tlsSecret: etcd}}`
	)
	class := func(name string) string { return "storage: {volume: {storageClassName: " + name + "}}" }
	gp2, local := storageClass("gp2", "kubernetes.io/aws-ebs", false), storageClass("local", "kubernetes.io/no-provisioner", true)

	for name, test := range map[string]struct{ objects, values, wantErr string }{
		"a new EKS cluster has no default":         {objects: gp2, wantErr: "no default StorageClass, and no PersistentVolume is available"},
		"gp2 does not work without its driver":     {objects: gp2, values: class("gp2"), wantErr: "needs the Amazon EBS CSI driver"},
		"gp2 works with its driver":                {objects: gp2 + ebsDriver, values: class("gp2")},
		"a default StorageClass is enough":         {objects: gp2 + storageClass("fast", "csi.example.com", true)},
		"a misspelled name lists the others":       {objects: gp2 + local, values: class("gp3"), wantErr: "(the cluster has: gp2, local)"},
		"an empty name does not use the default":   {objects: storageClass("fast", "csi.example.com", true), values: class("''"), wantErr: "is empty"},
		"a volume of another class does not count": {objects: local + persistentVolume("storageClassName: other"), wantErr: "local has no provisioner"},
		"a volume replaces a provisioner":          {objects: local + persistentVolume("storageClassName: local")},
		"a volume for another PVC does not count":  {objects: persistentVolume("claimRef: {namespace: checks, name: other}"), wantErr: "no default"},
		"a volume may be reserved for the PVC":     {objects: persistentVolume("claimRef: {namespace: checks, name: " + ownPVC + "}")},
		"a PVC that has a volume is reused":        {objects: pvc(ownPVC, "volumeName: earlier")},
		"a PVC without a volume is checked":        {objects: pvc(ownPVC, "storageClassName: gone"), wantErr: "first delete the PVC checks/" + ownPVC},
		"an existing PVC is used as it is":         {objects: pvc("mine", ""), values: "storage: {volume: {existingClaim: mine}}"},
		"an existing PVC must exist":               {values: "storage: {volume: {existingClaim: mine}}", wantErr: "the PVC checks/mine does not exist"},
		"an external etcd needs no volume":         {values: etcd},
		"the check can be skipped":                 {values: "checkCluster: false"},
		"the namespace must allow hostNetwork":     {values: etcd + "\napiserver: {hostNetwork: true}", wantErr: "kubectl label namespace checks"},
	} {
		t.Run(name, func(t *testing.T) {
			a := appIn(t, "checks")
			if test.objects != "" {
				apply(a, test.objects)
				defer func() {
					output, err := a.KubectlWithInput(test.objects, "delete", "--filename=-")
					require.NoError(t, err, output)
				}()
			}
			if test.wantErr == "" {
				_, err := a.Helm("install", "convoy", chart, "--dry-run=server", values(t, test.values))
				require.NoError(t, err)
				return
			}
			_, err := a.Helm("install", "convoy", chart, values(t, test.values))
			require.ErrorContains(t, err, test.wantErr)
			assert.NotContains(t, a.MustKubectl("get", "apiservices,secrets", "--output=name"), "convoy")
		})
	}
}

func TestReplicasOnTheHostNetworkAreReplacedWithoutASpareNode(t *testing.T) {
	manifests, err := render(t, convoyNamespace,
		`{apiserver: {replicas: 2, hostNetwork: true, dnsPolicy: Default}, storage: {etcd: {endpoints: ["https://a:2379"], tlsSecret: etcd}}}`)
	require.NoError(t, err)
	for _, part := range []string{`{"maxSurge":0,"maxUnavailable":1}`, "hostNetwork: true", "dnsPolicy: Default"} {
		assert.Equal(t, 1, strings.Count(manifests, part), part)
	}
}

// changeNetwork moves the API server to the node's network, and then back to the Pod network with the kubelet's port. The cluster
// has no StorageClass and no free volume by now, so this also shows that an upgrade does not need them.
func (i *installation) changeNetwork(t *testing.T) {
	a := appIn(t, convoyNamespace)
	enforce := func(level string) {
		a.MustKubectl("label", "namespace", a.Namespace, "pod-security.kubernetes.io/enforce="+level, "--overwrite")
	}
	upgrade := func(apiserver string) (podIP, nodeIP, rest string) {
		_, err := a.Helm("upgrade", "convoy", chart, "--reuse-values", values(t, "apiserver: "+apiserver), "--wait", timeoutFlag)
		require.NoError(t, err)
		awaitAPI(a)
		i.checkStore(t)
		fields := strings.SplitN(a.MustKubectl("get", apiServerPod(a), "--output=jsonpath={.status.podIP} {.status.hostIP} {..containerPort} {.spec.dnsPolicy}"), " ", 3)
		return fields[0], fields[1], fields[2]
	}

	enforce("privileged")
	podIP, nodeIP, rest := upgrade("{hostNetwork: true, port: 9443}")
	assert.Equal(t, nodeIP, podIP)
	assert.Equal(t, "9443 ClusterFirstWithHostNet", rest)

	enforce("restricted")
	podIP, nodeIP, rest = upgrade("{hostNetwork: false, port: 10250}")
	assert.NotEqual(t, nodeIP, podIP)
	assert.Equal(t, "10250 ClusterFirst", rest)
}
