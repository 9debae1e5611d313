package revision

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/util/compress"
)

var release = &core.Release{ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: "uid"}}

func readParts(parts ...*core.ReleaseRevision) (*Content, error) {
	return Read(release, 2, func(string) (part *core.ReleaseRevision, _ error) {
		part, parts = parts[0], parts[1:]
		return part, nil
	})
}

// Users have stored revisions in this format. If this test fails, fix the code and not the test.
func TestTheStoredFormatStillOpens(t *testing.T) {
	content, err := readParts(&core.ReleaseRevision{Spec: core.ReleaseRevisionSpec{Parts: 1, Encoding: "json+gzip", Data: compress.Gzip([]byte(`{
		"number": 2, "revision": "new", "previousRevision": "old", "inputs": "in", "kind": "Upgrade", "changed": ["Job/seed"],
		"history": [{"number": 1, "inputs": "before"}],
		"inherited": [{"apiVersion": "v1", "kind": "Secret", "namespace": "ns", "name": "old", "wave": -1, "tier": 20}],
		"render": {"ref": "sha256:abc", "images": {"Job/seed/main": "shop:2"},
			"objects": [{"apiVersion": "batch/v1", "kind": "Job", "namespace": "ns", "name": "seed", "wave": 1, "tier": 40, "body": {"a":1},
				"digest": "d", "entry": "waitForHealthyWithTimeout", "timeout": 30000000000, "early": true, "selfDeleting": true,
				"perSync": {"generated": true, "deleteOnSuccess": true},
				"uses": [{"kind": "Namespace", "name": "ns"}], "serves": [{"group": "g", "kind": "K", "namespace": "ns", "name": "n"}]}],
			"hooks": [{"apiVersion": "v1", "kind": "Pod", "name": "h", "body": {"b":2}, "hookName": "pod/h", "weight": 5, "serial": true,
				"events": [{"phase": "PreSync", "kind": "Install"}], "cleanupAfter": ["Succeeded"]}]}}`))}})
	require.NoError(t, err)
	assert.Equal(t, &Content{
		Number: 2, PreviousRevision: "old", Changed: []string{"Job/seed"}, History: []Past{{Number: 1, Inputs: "before"}},
		Inherited: []manifest.Placed{{Ref: manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "ns", Name: "old"}, Wave: -1, Tier: 20}},
		Rendered: Rendered{Revision: "new", Inputs: "in", Kind: core.SyncUpgrade, Render: manifest.Render{
			Ref: "sha256:abc", Images: map[string]string{"Job/seed/main": "shop:2"},
			Objects: []manifest.Object{{
				Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "batch/v1", Kind: "Job", Namespace: "ns", Name: "seed"}, Wave: 1, Tier: 40},
				Body:   manifest.Body{JSON: json.RawMessage(`{"a":1}`)}, Digest: "d", Entry: core.WaitForHealthyWithTimeout, Timeout: 30 * time.Second,
				Early: true, SelfDeleting: true, PerSync: &manifest.PerSync{Generated: true, DeleteOnSuccess: true},
				Uses: []manifest.ID{{Kind: "Namespace", Name: "ns"}}, Serves: []manifest.ID{{Group: "g", Kind: "K", Namespace: "ns", Name: "n"}},
			}},
			Hooks: []manifest.Hook{{
				Ref: manifest.Ref{APIVersion: "v1", Kind: "Pod", Name: "h"}, Body: manifest.Body{JSON: json.RawMessage(`{"b":2}`)}, HookName: "pod/h",
				Weight: 5, Serial: true, Events: []manifest.Event{{Phase: core.PhasePreSync, Kind: core.SyncInstall}}, CleanupAfter: []core.HookState{core.HookSucceeded},
			}},
		}},
	}, content)
}

func TestALargeRenderIsStoredInPartsAndACorruptOneIsAnError(t *testing.T) {
	noise := make([]byte, 2*partSize)
	_, err := rand.NewChaCha8([32]byte{}).Read(noise)
	require.NoError(t, err)
	body, err := json.Marshal(noise)
	require.NoError(t, err)
	content := &Content{Number: 2, Rendered: Rendered{Render: manifest.Render{Objects: []manifest.Object{{Body: manifest.Body{JSON: body}}}}}}

	parts, err := Encode(release, content)
	require.NoError(t, err)
	require.Len(t, parts, 3)
	read, err := readParts(parts...)
	require.NoError(t, err)
	assert.Equal(t, content, read)

	_, err = readParts(parts[0], parts[2], parts[1])
	require.ErrorContains(t, err, "is corrupt")
	require.ErrorIs(t, err, ErrCorrupt)
	parts[0].Spec.Encoding = "later"
	_, err = readParts(parts...)
	require.ErrorContains(t, err, `the encoding "later"`)
}
