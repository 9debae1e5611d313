package syncplan

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
)

var epoch = time.Unix(1_000_000, 0)

// objectOf returns a rendered object in the namespace "shop". Its digest is its name and its version, such as "web-v1".
func objectOf(kind, name, version string, wave int32) manifest.Object {
	ref := manifest.Ref{APIVersion: "v1", Kind: kind, Namespace: "shop", Name: name}
	return manifest.Object{Placed: manifest.Placed{Ref: ref, Wave: wave, Tier: 20}, Digest: name + "-" + version}
}

func configMap(name, version string) manifest.Object {
	return objectOf("ConfigMap", name, version, 0)
}

func dataPVC() manifest.Object {
	return objectOf("PersistentVolumeClaim", "data", "v1", 0)
}

func namespace(name string) manifest.Object {
	return manifest.Object{Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "v1", Kind: "Namespace", Name: name}, Tier: 10}, Digest: name}
}

// inWave returns a ConfigMap in a later wave, which starts as entry says.
func inWave(wave int32, entry core.WaveEntry, name, version string) manifest.Object {
	object := objectOf("ConfigMap", name, version, wave)
	object.Entry, object.Timeout = entry, time.Minute
	return object
}

// seedHook returns an Argo CD Sync hook.
func seedHook() manifest.Object {
	object := configMap("seed", "v1")
	object.PerSync = &manifest.PerSync{}
	return object
}

func renderOf(objects ...manifest.Object) manifest.Render {
	var digests []string
	for _, object := range objects {
		digests = append(digests, object.Digest)
	}
	return manifest.Render{Ref: "render(" + strings.Join(digests, ",") + ")", Objects: objects}
}

// newRelease returns a Release that syncs automatically and prunes.
func newRelease() *core.Release {
	return &core.Release{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app", UID: "release", Generation: 1, ResourceVersion: "0"},
		Spec:       core.ReleaseSpec{SyncPolicy: core.SyncPolicy{Automatic: true, Prune: core.PrunePolicy{Orphaned: true}}},
	}
}

func blocking(name string) []core.LifecycleHookSpec {
	return []core.LifecycleHookSpec{{Name: name, OnFailure: core.FailureFail}}
}

var (
	progressing = Health{core.ObjectProgressing, "starting"}
	degraded    = Health{core.ObjectDegraded, "crashing"}
)

// describeCondition returns a condition as "Status/Reason: message", or "" if the Release does not have the condition.
func describeCondition(release *core.Release, conditionType string) string {
	condition := meta.FindStatusCondition(release.Status.Conditions, conditionType)
	if condition == nil {
		return ""
	}
	return fmt.Sprintf("%s/%s: %s", condition.Status, condition.Reason, condition.Message)
}
