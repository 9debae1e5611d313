package helmrecord

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
)

func record(name string, number int, status, objects string) Record {
	data := fmt.Appendf(nil, `{"version": %d, "info": {"status": %q, "deleted": ""}, "manifest": %q}`, number, status, objects)
	return Record{
		ObjectMeta: metav1.ObjectMeta{Name: "record", Labels: map[string]string{NameLabel: name, "version": fmt.Sprint(number), "status": status}},
		Resource:   "secrets", Data: base64.StdEncoding.EncodeToString(compress.Gzip(data)),
	}
}

func TestTheLatestRecordDecidesWhetherAReleaseIsInstalled(t *testing.T) {
	tenth, ninth, failed := record("b", 10, "deployed", ""), record("b", 9, "uninstalled", ""), record("a", 1, "failed", "")
	assert.Equal(t, []History{{failed}, {ninth, tenth}},
		Installed([]Record{tenth, ninth, record("c", 2, "uninstalled", ""), record("c", 1, "superseded", ""), failed, {}}))
}

func TestOnlyADeployedReleaseCanBeImported(t *testing.T) {
	corrupt := record("a", 2, "deployed", "")
	corrupt.Data = "AAAA"
	for want, latest := range map[string]Record{
		`revision 2 of the Helm release "a" has the status pending-upgrade, so Helm is still working`: record("a", 2, "pending-upgrade", ""),
		"has the status uninstalling, so Helm is still working":                                       record("a", 2, "uninstalling", ""),
		"has the status failed, so the cluster may contain a mix":                                     record("a", 2, "failed", ""),
		"belongs to a HelmRelease of Flux":                                                            record("a", 2, "deployed", "  labels:\n    helm.toolkit.fluxcd.io/name: a\n"),
		"the record secrets/record cannot be decoded":                                                 corrupt,
	} {
		_, err := History{record("a", 1, "deployed", ""), latest}.Deployed()
		require.ErrorContains(t, err, want)
	}
}

func TestCompare(t *testing.T) {
	object := func(kind, metadata, rest string) string {
		return fmt.Sprintf("---\n# Source: a.yaml\n{apiVersion: v1, kind: %s, metadata: {%s}, %s}\n", kind, metadata, rest)
	}
	config := object("ConfigMap", "name: a", "data: {a: b}")
	for name, test := range map[string]struct {
		deployed, rendered string
		want               []string
	}{
		"namespaces are filled in and removed":   {config + object("Node", "name: a, namespace: x", ""), object("ConfigMap", "name: a, namespace: shop", "data: {a: b}") + object("Node", "name: a", ""), nil},
		"Lists and empty documents are opened":   {"---\n# Nothing\n" + object("List", "", "items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}]"), config, nil},
		"hooks are not compared":                 {config, config + object("Pod", "name: a, annotations: {helm.sh/hook: pre-upgrade}", ""), nil},
		"an object from crds/ is not compared":   {config, config + object("Node", "name: shared", ""), nil},
		"a new password is a difference":         {object("Secret", "name: a", "data: {a: hunter2}"), object("Secret", "name: a", "data: {a: hunter2b}"), []string{"Update Secret"}},
		"added and dropped objects are listed":   {config, object("Pod", "name: a", ""), []string{"Create Pod", "Delete ConfigMap"}},
		"another namespace is another object":    {object("ConfigMap", "name: a, namespace: x", "data: {a: b}"), config, []string{"Create ConfigMap", "Delete ConfigMap"}},
		"a number and a string are not the same": {object("Pod", "name: a", "spec: {a: 1}"), object("Pod", "name: a", "spec: {a: '1'}"), []string{"Update Pod"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := (&Revision{Manifest: test.rendered}).objects()
			require.NoError(t, err)
			render, err := manifest.Prepare(objects, manifest.Options{
				Namespace: "shop", Namespaced: func(kind schema.GroupVersionKind) (bool, error) { return kind.Kind != "Node", nil },
			})
			require.NoError(t, err)
			for i := range render.Objects {
				render.Objects[i].Shared = render.Objects[i].Name == "shared"
			}
			diffs, err := (&Revision{Namespace: "shop", Manifest: test.deployed}).Compare(render)
			require.NoError(t, err)
			var got []string
			for _, diff := range diffs {
				got = append(got, string(diff.Change)+" "+diff.Kind)
				assert.NotContains(t, diff.Diff, "hunter2")
			}
			assert.Equal(t, test.want, got)
		})
	}
}
