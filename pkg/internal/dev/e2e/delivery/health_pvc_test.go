package delivery

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

// createStorageClass creates a StorageClass whose provisioner does not exist.
func createStorageClass(a *harness.App, name string, mode storagev1.VolumeBindingMode) {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: "example.com/disk", VolumeBindingMode: &mode}
	require.NoError(a.T, a.Client.Create(a.T.Context(), class))
}

func pvcOfClass(name, class string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
 spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
`, name, class)
}

func TestAPVCThatWaitsForItsFirstPodIsHealthy(t *testing.T) {
	a := newApp(t)
	commit(a, pvcOfClass("data", a.Namespace), harness.ConfigMap("later", "x"))
	create(a, inWave("later", core.WaveStrategy{Wave: 1, Strategy: core.WaitForHealthy}))
	awaitMessage(a, core.ConditionApplied, core.ReasonWaitingForWave, "StorageClass", "does not exist")

	createStorageClass(a, a.Namespace, storagev1.VolumeBindingWaitForFirstConsumer)
	a.AwaitReady(1)

	// The scheduler does this for the first Pod. From then on, the PVC has to be bound.
	patch(a, &corev1.PersistentVolumeClaim{}, "data", `{"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "a"}}}`)
	awaitMessage(a, core.ConditionHealthy, core.ReasonProgressing, "data", "not Bound")
}

func TestAPVCIsJudgedWithoutPermissionToReadStorageClasses(t *testing.T) {
	a := newApp(t)
	createStorageClass(a, a.Namespace, storagev1.VolumeBindingWaitForFirstConsumer)
	createStorageClass(a, a.Namespace+"-now", storagev1.VolumeBindingImmediate)
	useNamespacedDeployer(a)
	waiting := pvcOfClass("waiting", a.Namespace)
	deploy(a, waiting)

	commit(a, waiting, pvcOfClass("no-class", "missing"), pvcOfClass("no-provisioner", a.Namespace+"-now"))
	a.Await("only the PVCs that cannot be bound to be listed", func(release *core.Release) bool {
		problems := release.Status.Objects.Problems
		return len(problems) == 2 && problems[0].Name == "no-class" && problems[1].Name == "no-provisioner"
	})
}
