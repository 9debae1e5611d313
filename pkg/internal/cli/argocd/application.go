// Package argocd turns Argo CD's Applications into the Clusters, sources and Releases that do the same. It needs no cluster.
package argocd

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// The types below hold the fields that the import reads. Any other gets a notice, so none may be added here and left unread.
// Where a type of ours has just Argo CD's fields, it stands in.

type application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              applicationSpec `json:"spec"`
	Operation         *operation      `json:"operation"`
	// Status asks for nothing.
	Status json.RawMessage `json:"status"`

	// origin says where it was read, and unknown holds the paths of the fields that these types lack.
	origin  string
	unknown []string
}

type applicationSpec struct {
	Project              string                   `json:"project"`
	Destination          destination              `json:"destination"`
	Source               *appSource               `json:"source"`
	Sources              []appSource              `json:"sources"`
	SyncPolicy           syncPolicy               `json:"syncPolicy"`
	IgnoreDifferences    []core.IgnoreDifferences `json:"ignoreDifferences"`
	Info                 []core.NameValue         `json:"info"`
	RevisionHistoryLimit *int32                   `json:"revisionHistoryLimit"`
}

type destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type appSource struct {
	RepoURL        string            `json:"repoURL"`
	Path           string            `json:"path"`
	Chart          string            `json:"chart"`
	TargetRevision string            `json:"targetRevision"`
	Ref            string            `json:"ref"`
	Helm           helmOptions       `json:"helm"`
	Kustomize      kustomizeOptions  `json:"kustomize"`
	Directory      directoryOptions  `json:"directory"`
	Plugin         *pluginInvocation `json:"plugin"`
}

type helmOptions struct {
	ReleaseName             string           `json:"releaseName"`
	Namespace               string           `json:"namespace"`
	ValueFiles              []string         `json:"valueFiles"`
	IgnoreMissingValueFiles bool             `json:"ignoreMissingValueFiles"`
	Values                  string           `json:"values"`
	ValuesObject            *json.RawMessage `json:"valuesObject"`
	Parameters              []helmParameter  `json:"parameters"`
	FileParameters          []fileParameter  `json:"fileParameters"`
	SkipCRDs                bool             `json:"skipCrds"`
	PassCredentials         bool             `json:"passCredentials"`
	Version                 string           `json:"version"`
}

type helmParameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
}

type fileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

type kustomizeOptions struct {
	Namespace                 string                   `json:"namespace"`
	NamePrefix                string                   `json:"namePrefix"`
	NameSuffix                string                   `json:"nameSuffix"`
	Images                    []string                 `json:"images"`
	Replicas                  []core.KustomizeReplicas `json:"replicas"`
	CommonLabels              map[string]string        `json:"commonLabels"`
	LabelWithoutSelector      bool                     `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool                     `json:"labelIncludeTemplates"`
	ForceCommonLabels         bool                     `json:"forceCommonLabels"`
	CommonAnnotations         map[string]string        `json:"commonAnnotations"`
	CommonAnnotationsEnvsubst bool                     `json:"commonAnnotationsEnvsubst"`
	ForceCommonAnnotations    bool                     `json:"forceCommonAnnotations"`
	Patches                   []core.KustomizePatch    `json:"patches"`
	Components                []string                 `json:"components"`
	Version                   string                   `json:"version"`
}

type directoryOptions struct {
	Recurse bool           `json:"recurse"`
	Include string         `json:"include"`
	Exclude string         `json:"exclude"`
	Jsonnet jsonnetOptions `json:"jsonnet"`
}

type jsonnetOptions struct {
	TLAs    []core.JsonnetVariable `json:"tlas"`
	ExtVars []core.JsonnetVariable `json:"extVars"`
	Libs    []string               `json:"libs"`
}

type pluginInvocation struct {
	Name       string                 `json:"name"`
	Env        []core.NameValue       `json:"env"`
	Parameters []core.PluginParameter `json:"parameters"`
}

type syncPolicy struct {
	Automated                *automated              `json:"automated"`
	SyncOptions              []string                `json:"syncOptions"`
	Retry                    *retry                  `json:"retry"`
	ManagedNamespaceMetadata *core.NamespaceMetadata `json:"managedNamespaceMetadata"`
}

type automated struct {
	Enabled    *bool `json:"enabled"`
	Prune      bool  `json:"prune"`
	SelfHeal   bool  `json:"selfHeal"`
	AllowEmpty bool  `json:"allowEmpty"`
}

type retry struct {
	Limit   int32 `json:"limit"`
	Backoff struct {
		Duration    string `json:"duration"`
		MaxDuration string `json:"maxDuration"`
		Factor      *int32 `json:"factor"`
	} `json:"backoff"`
}

type operation struct {
	Info  []core.NameValue `json:"info"`
	Retry retry            `json:"retry"`
	Sync  syncOperation    `json:"sync"`
	// InitiatedBy is empty here, so that each of its fields gets a notice, and an empty one gets none.
	InitiatedBy struct{} `json:"initiatedBy"`
}

type syncOperation struct {
	DryRun       bool                    `json:"dryRun"`
	Prune        bool                    `json:"prune"`
	Resources    []core.ResourceSelector `json:"resources"`
	Revision     string                  `json:"revision"`
	Revisions    []string                `json:"revisions"`
	Source       *appSource              `json:"source"`
	Sources      []appSource             `json:"sources"`
	Manifests    []string                `json:"manifests"`
	SyncOptions  []string                `json:"syncOptions"`
	SyncStrategy struct {
		Apply *strategy `json:"apply"`
		Hook  *strategy `json:"hook"`
	} `json:"syncStrategy"`
}

type strategy struct {
	Force bool `json:"force"`
}
