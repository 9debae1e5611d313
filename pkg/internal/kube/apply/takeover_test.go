package apply

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/util/managedfields"
)

// entry returns an entry of managedFields. A path is a list of keys, separated by spaces.
func entry(t *testing.T, manager string, operation metav1.ManagedFieldsOperationType, paths ...string) metav1.ManagedFieldsEntry {
	t.Helper()
	fields := fieldpath.NewSet()
	for _, path := range paths {
		var elements fieldpath.Path
		for key := range strings.FieldsSeq(path) {
			elements = append(elements, fieldpath.FieldNameElement(key))
		}
		fields.Insert(elements)
	}
	data, err := fields.ToJSON()
	require.NoError(t, err)
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, APIVersion: "v1", FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(data))}
}

// describeEntries returns one line for each entry, with its manager and its fields.
func describeEntries(t *testing.T, entries []metav1.ManagedFieldsEntry) (lines []string) {
	t.Helper()
	for _, entry := range entries {
		fields, err := managedfields.Fields(entry)
		require.NoError(t, err)
		lines = append(lines, entry.Manager+": "+strings.ReplaceAll(fields.String(), "\n", " "))
	}
	return lines
}

func TestTakeoverOfFieldManagers(t *testing.T) {
	const (
		argo, kubectl = "argocd-controller", "kubectl-client-side-apply"
		apply, update = metav1.ManagedFieldsOperationApply, metav1.ManagedFieldsOperationUpdate
		lastApplied   = `{"apiVersion": "v1", "kind": "Secret", "data": {"a": "", "old": ""}}`
	)
	type entries = []metav1.ManagedFieldsEntry
	convoy := entry(t, FieldManager, apply, "data a")
	onStatus, inOtherVersion := entry(t, argo, apply, "status phase"), entry(t, argo, apply, "data old")
	onStatus.Subresource, inOtherVersion.APIVersion = "status", "v1beta1"
	earlier, later := metav1.Unix(100, 0), metav1.Unix(300, 0)
	serverSide := func(when metav1.Time, paths ...string) metav1.ManagedFieldsEntry {
		applied := entry(t, "kubectl", apply, paths...)
		applied.Time = &when
		return applied
	}
	const inherited, marker = "convoy: .data.a .data.old", "convoy-takeover: .metadata.annotations"

	for name, test := range map[string]struct {
		entries entries
		tracked bool
		// kind is Pod if it is empty.
		kind string
		// first is true if convoy has just applied the object for the first time.
		first       bool
		ignored     []core.IgnoreDifferences
		lastApplied string
		options     core.SyncOptions
		// want is empty if managedFields must not change.
		want []string
	}{
		"Argo CD's server-side apply is inherited in full": {
			entries: entries{entry(t, argo, apply, "data a", "data old"), convoy}, want: []string{"convoy: .data.a .data.old"},
		},
		"Argo CD's other manager name is inherited too": {
			entries: entries{convoy, entry(t, "argocd-application-controller", apply, "data old")}, want: []string{"convoy: .data.a .data.old"},
		},
		"a client-side apply is inherited without the fields that were defaulted": {
			entries: entries{convoy, entry(t, argo, update, "data old", "type")}, lastApplied: lastApplied, want: []string{"convoy: .data.a .data.old"},
		},
		"the stringData of a client-side apply counts as data": {
			entries:     entries{convoy, entry(t, argo, update, "data old")},
			lastApplied: `{"apiVersion": "v1", "kind": "Secret", "stringData": {"old": "b"}}`, kind: "Secret", want: []string{"convoy: .data.a .data.old"},
		},
		"without a last-applied annotation, only Argo CD's annotations are inherited": {
			entries: entries{convoy, entry(t, argo, update, "data old", "metadata annotations "+ArgoTrackingAnnotation)},
			want:    []string{"convoy: .data.a .metadata.annotations." + ArgoTrackingAnnotation},
		},
		"an invalid last-applied annotation is inherited, but its content is not used": {
			entries:     entries{convoy, entry(t, argo, update, "data old", "metadata annotations "+corev1.LastAppliedConfigAnnotation)},
			lastApplied: "{", want: []string{"convoy: .data.a .metadata.annotations." + corev1.LastAppliedConfigAnnotation},
		},
		"kubectl's fields are inherited if Argo CD tracks the object": {
			entries: entries{convoy, entry(t, kubectl, update, "data old")}, tracked: true, lastApplied: lastApplied, want: []string{"convoy: .data.a .data.old"},
		},
		"before-first-apply is inherited if Argo CD tracks the object": {
			entries: entries{convoy, entry(t, "before-first-apply", update, "data old", "type")}, tracked: true, lastApplied: lastApplied,
			want: []string{"convoy: .data.a .data.old"},
		},
		"other managers keep their fields": {
			entries: entries{entry(t, "operator", apply, "data extra"), entry(t, argo, apply, "data old"), convoy, entry(t, "kubectl-edit", update, "data mine")},
			tracked: true, want: []string{"operator: .data.extra", "convoy: .data.a .data.old", "kubectl-edit: .data.mine"},
		},
		"an entry for another API version is removed without inheriting its fields": {
			entries: entries{convoy, inOtherVersion}, want: []string{"convoy: .data.a"},
		},
		"the entry of an overwrite is removed without inheriting its fields": {
			entries: entries{convoy, entry(t, overwriteManager, update, "data old")}, lastApplied: lastApplied, want: []string{"convoy: .data.a"},
		},
		"keepClientSideFields still removes the entry of an overwrite": {
			entries: entries{convoy, entry(t, overwriteManager, update, "data a"), entry(t, argo, apply, "data old")},
			options: core.SyncOptions{KeepClientSideFields: true}, want: []string{"convoy: .data.a", "argocd-controller: .data.old"},
		},

		"Helm 3":                      {entries: entries{convoy, entry(t, "helm", update, "data old")}, want: []string{inherited}},
		"Helm 4":                      {entries: entries{convoy, entry(t, "helm", apply, "data old")}, want: []string{inherited}},
		"Flux's kustomize-controller": {entries: entries{convoy, entry(t, fluxKustomize, apply, "data old")}, want: []string{inherited}},
		"Flux's controllers as operators keep their fields": {
			entries: entries{convoy, entry(t, fluxKustomize, update, "metadata finalizers"), entry(t, fluxHelm, update, "metadata finalizers")},
		},
		"the stringData of a server-side apply counts as data": {
			entries: entries{convoy, entry(t, argo, apply, "stringData old")}, kind: "Secret", want: []string{inherited + " .stringData.old"},
		},
		"a Secret keeps a key of Helm that is not rendered": {
			entries: entries{entry(t, "helm", update, "data a", "data old")}, kind: "Secret", first: true,
			want: []string{"convoy: .data.a", "convoy-takeover: .data.old .metadata.annotations"},
		},
		"a ConfigMap keeps a key of kubectl that is not rendered": {
			entries: entries{serverSide(later, "data a", "data old")}, kind: "ConfigMap", first: true,
			want: []string{"convoy: .data.a", "convoy-takeover: .data.old .metadata.annotations"},
		},
		"a ConfigMap loses a key of Helm": {entries: entries{entry(t, "helm", update, "data a", "data old")}, kind: "ConfigMap", first: true, want: []string{inherited}},
		"a Secret that Argo CD tracks loses a key of kubectl": {
			entries: entries{convoy, entry(t, kubectl, update, "data old")}, kind: "Secret", tracked: true, lastApplied: lastApplied, want: []string{inherited},
		},
		"a manager in ignoreDifferences keeps its fields": {
			entries: entries{convoy, entry(t, "helm", apply, "data old")}, ignored: []core.IgnoreDifferences{{ManagedFieldsManagers: []string{"helm"}}},
		},
		"kubectl deployed the object client-side": {
			entries: entries{convoy, entry(t, kubectl, update, "data old")}, first: true, lastApplied: lastApplied, want: []string{inherited},
		},
		"kubectl deployed the object server-side": {entries: entries{convoy, serverSide(later, "data old")}, first: true, want: []string{inherited}},
		"kubectl created an object that convoy has applied before": {
			entries: entries{convoy, entry(t, kubectl, update, "data old", "metadata annotations")}, lastApplied: lastApplied,
			want: []string{inherited + " .metadata.annotations"},
		},
		"kubectl applied the object before the Release existed": {entries: entries{convoy, serverSide(earlier, "data a", "data old")}, want: []string{inherited}},
		"a person applied the object after convoy":              {entries: entries{convoy, serverSide(later, "data a", "data old")}},
		"a person applied an object of Helm": {
			entries: entries{convoy, entry(t, "helm", apply, "data old"), serverSide(earlier, "data a", "data mine")}, first: true,
			want: []string{inherited, "kubectl: .data.a .data.mine", marker},
		},
		"a person added a field to an object of an unknown tool": {
			entries: entries{convoy, entry(t, "other", apply, "data a"), serverSide(earlier, "data mine")}, first: true,
			want: []string{"convoy: .data.a", "other: .data.a", "kubectl: .data.mine", marker},
		},
		"a person's fields stay after the takeover": {
			entries: entries{convoy, serverSide(earlier, "data a", "data mine"), entry(t, takeoverMarker, update, "metadata annotations")},
		},

		"nothing changes if convoy is the only manager": {entries: entries{convoy}},
		"kubectl keeps the fields that it applied after convoy": {
			entries: entries{convoy, entry(t, kubectl, update, "data old")}, lastApplied: lastApplied,
		},
		"keepClientSideFields leaves the fields to Argo CD and kubectl": {
			entries: entries{convoy, entry(t, argo, apply, "data old"), entry(t, kubectl, update, "data old")},
			tracked: true, lastApplied: lastApplied, options: core.SyncOptions{KeepClientSideFields: true},
		},
		"an entry for a subresource is not inherited":     {entries: entries{convoy, onStatus}},
		"nothing changes before convoy has applied":       {entries: entries{entry(t, argo, apply, "data old")}},
		"an update by convoy does not count as its apply": {entries: entries{entry(t, FieldManager, update, "data a"), entry(t, argo, apply, "data old")}},
	} {
		t.Run(name, func(t *testing.T) {
			live := newObject(t, cmp.Or(test.kind, "Pod"), "")
			annotations := map[string]string{}
			if test.tracked {
				annotations[ArgoTrackingAnnotation] = "shop:/Secret:shop/web"
			}
			if test.lastApplied != "" {
				annotations[corev1.LastAppliedConfigAnnotation] = test.lastApplied
			}
			live.SetAnnotations(annotations)
			live.SetManagedFields(test.entries)

			live.SetCreationTimestamp(earlier)

			w := &objectWriter{options: test.options, ignored: test.ignored, desired: parse(t, "{data: {a: a}}")}
			w.Release = &core.Release{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.Unix(200, 0)}}
			if test.first {
				w.beforeTakeover = live.DeepCopy()
				w.beforeTakeover.SetManagedFields(slices.DeleteFunc(live.GetManagedFields(), isConvoyEntry))
			}
			got, err := w.entriesAfterTakeover(live, func(_, _ *fieldpath.Set) (removalTrial, error) { return removalTrial{}, nil })
			require.NoError(t, err)
			assert.Equal(t, test.want, describeEntries(t, got))
		})
	}
}

func TestFieldsThatATakeoverNeverRemoves(t *testing.T) {
	for kind, kept := range map[string][]string{
		"Service":               {"spec clusterIP", "spec clusterIPs", "spec ipFamilyPolicy"},
		"PersistentVolumeClaim": {"spec volumeName", "spec storageClassName", "metadata annotations pv.kubernetes.io/bind-completed"},
		"PersistentVolume":      {"spec claimRef name"},
		"Namespace":             {"metadata labels name"},
		"Deployment": {
			"metadata annotations " + HelmReleaseAnnotation, "metadata labels app.kubernetes.io/managed-by",
			"spec template metadata annotations kubectl.kubernetes.io/restartedAt",
		},
	} {
		t.Run(kind, func(t *testing.T) {
			helm := entry(t, "helm", metav1.ManagedFieldsOperationApply, append(kept, "spec other")...)
			assert.Equal(t, ".spec.other", inheritedFields(newObject(t, kind, ""), helm).String())
		})
	}
}
