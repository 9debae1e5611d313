package renderer

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/kube/target"
	"github.com/convoy-release/convoy/pkg/internal/release/manifest"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

func TestAnswersDifferently(t *testing.T) {
	// secret returns a Secret whose key "password" has the value and belongs to the field manager.
	secret := func(name, manager, password, rest string) string {
		return fmt.Sprintf(`{metadata: {namespace: shop, name: %s, resourceVersion: %q, managedFields: [{manager: %s, fieldsV1: {"f:data": {"f:password": {}}}}]},
			data: {password: %s}, %s}`, name, fmt.Sprint(len(rest)), manager, password, rest)
	}
	ours := func(manager, password string) string { return secret("db", manager, password, "") }
	list := func(items ...string) string { return "{items: [" + strings.Join(items, ",") + "]}" }
	const absent = "null"

	for name, test := range map[string]struct {
		// name is the argument of the lookup. The render contains the Secret "db".
		name, before, now string
		isEarlierRender   bool
		want              bool
	}{
		"convoy has created the object":                   {name: "db", before: absent, now: ours("convoy", "a")},
		"a hook has created the object":                   {name: "db", before: absent, now: ours("convoy-hook-executor", "a")},
		"convoy has taken the object over from Helm":      {name: "db", before: ours("helm", "a"), now: ours("convoy", "b")},
		"an earlier rotation is already in the render":    {name: "db", before: ours("kubectl-patch", "b"), now: secret("db", "kubectl-patch", "b", "type: x")},
		"the Release's object has a new status":           {name: "db", before: ours("convoy", "a"), now: secret("db", "convoy", "a", "status: {a: b}"), isEarlierRender: true},
		"the Release's object was deleted":                {name: "db", before: ours("convoy", "a"), now: absent},
		"a user has rotated the password":                 {name: "db", before: absent, now: ours("kubectl-patch", "b"), want: true},
		"a user has rotated the password again":           {name: "db", before: ours("kubectl-patch", "b"), now: ours("kubectl-patch", "c"), want: true},
		"another render has changed the object":           {name: "db", before: ours("convoy", "a"), now: ours("convoy", "b"), isEarlierRender: true, want: true},
		"another render has created the object":           {name: "db", before: absent, now: ours("convoy", "b"), isEarlierRender: true, want: true},
		"another object is the same":                      {name: "tls", before: secret("tls", "x", "a", ""), now: secret("tls", "x", "a", " ")},
		"another object has changed":                      {name: "tls", before: secret("tls", "x", "a", ""), now: secret("tls", "x", "b", ""), want: true},
		"another object has a new status":                 {name: "tls", before: secret("tls", "x", "a", ""), now: secret("tls", "x", "a", "status: {a: b}"), want: true},
		"another object was created":                      {name: "tls", before: absent, now: secret("tls", "x", "a", ""), want: true},
		"another object was deleted":                      {name: "tls", before: secret("tls", "x", "a", ""), now: absent, want: true},
		"convoy has added the Release's object to a list": {before: list(), now: list(ours("convoy", "a"))},
		"a list has another new object":                   {before: list(), now: list(secret("tls", "x", "a", "")), want: true},
		"a password in a list was rotated":                {before: list(ours("convoy", "a")), now: list(ours("kubectl-edit", "b")), want: true},
	} {
		t.Run(name, func(t *testing.T) {
			ref := manifest.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "db"}
			stored := &revision.Rendered{Render: manifest.Render{Ref: "current", Objects: []manifest.Object{{Placed: manifest.Placed{Ref: ref}}}}}
			release := &core.Release{ObjectMeta: metav1.ObjectMeta{UID: "release"}}
			if !test.isEarlierRender {
				release.Status.LastAttempted = &core.SyncStatus{SyncSummary: core.SyncSummary{RenderRef: "current"}}
			}
			ref.Name = test.name
			answerOf := func(text string) answer {
				var found map[string]any
				require.NoError(t, yaml.Unmarshal([]byte(text), &found))
				return newAnswer(ref, found)
			}
			stored.Reads = recordLookups(release, &stored.Render, []answer{answerOf(test.before)})
			assert.Equal(t, test.want, answersDifferently(release, stored, stored.Reads.Lookups[0], answerOf(test.now)))
		})
	}
}

func TestCapabilitiesDigest(t *testing.T) {
	crd := manifest.Object{Placed: manifest.Placed{Ref: manifest.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}}
	crd.JSON = []byte(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": {"group": "own.example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "served": true}]}}`)
	render, before := &manifest.Render{Objects: []manifest.Object{crd}}, target.Capabilities{KubeVersion: "v1.34.0", APIVersions: []string{"v1"}}
	with := func(apis ...string) target.Capabilities {
		return target.Capabilities{KubeVersion: before.KubeVersion, APIVersions: append(apis, "v1")}
	}
	upgraded := target.Capabilities{KubeVersion: "v1.35.0", APIVersions: before.APIVersions}
	one, all := revision.CapabilityUse{APIs: []string{"a.example.com/v1"}}, revision.CapabilityUse{AllAPIs: true}

	for name, test := range map[string]struct {
		use     revision.CapabilityUse
		now     target.Capabilities
		differs bool
	}{
		"the API that the chart tests for":   {one, with("a.example.com/v1"), true},
		"another API":                        {one, with("b.example.com/v1"), false},
		"any API, if the chart may read all": {all, with("b.example.com/v1"), true},
		"the render's own CRD":               {all, with("own.example.com/v1", "own.example.com/v1/Widget"), false},
		"a version that the chart reads":     {revision.CapabilityUse{KubeVersion: true}, upgraded, true},
		"a version that it does not read":    {one, upgraded, false},
	} {
		assert.Equal(t, test.differs, capabilitiesDigest(test.use, before, render) != capabilitiesDigest(test.use, test.now, render), name)
	}
}
