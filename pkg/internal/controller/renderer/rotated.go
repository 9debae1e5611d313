package renderer

import (
	"context"
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/convoy-release/convoy/pkg/internal/kube/apply"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// KeepRotatedKeys changes a rendered Secret that the chart reads with lookup, so that applying it does not revert the keys that
// someone has changed since the render. It reports whether it has changed the object. A render can be much older than its
// apply: its sync may have been retried or have waited for an approval, or a rollback may have returned to it.
func KeepRotatedKeys(ctx context.Context, cluster *target.Target, reads revision.ClusterReads, object *manifest.Object) (bool, error) {
	if !object.Is(manifest.Secret) || !reads.LookedUp(object.Ref) {
		return false, nil
	}
	live, err := apply.Get(ctx, cluster, object.Ref)
	if live == nil || err != nil {
		return false, err
	}
	rendered, err := object.Decode()
	if err != nil || !copyRotatedKeys(rendered, live, reads) {
		return false, err
	}
	object.JSON, err = rendered.MarshalJSON()
	return true, err
}

// copyRotatedKeys copies each key that the render has, that another field manager has set to a different value, and that the
// render's lookup has not seen with that value.
func copyRotatedKeys(rendered, live *unstructured.Unstructured, reads revision.ClusterReads) (copied bool) {
	found := summarizeObject(manifest.RefOf(rendered), live)
	liveData, _, _ := unstructured.NestedStringMap(live.Object, "data")
	for key, value := range liveData {
		wanted, isRendered, _ := unstructured.NestedString(rendered.Object, "data", key)
		if plain, isPlain, _ := unstructured.NestedString(rendered.Object, "stringData", key); isPlain {
			wanted, isRendered = base64.StdEncoding.EncodeToString([]byte(plain)), true
		}
		hash := naming.Hash(found.ID(), []string{"data", key}, value)
		if !isRendered || wanted == value || !slices.Contains(found.setByOthers, hash) || slices.Contains(reads.OwnFields, hash) {
			continue
		}
		data, _ := rendered.Object["data"].(map[string]any)
		if data == nil {
			data = map[string]any{}
		}
		data[key], rendered.Object["data"], copied = value, data, true
		unstructured.RemoveNestedField(rendered.Object, "stringData", key)
	}
	return copied
}
