// Package argocd converts Argo CD Applications to equivalent Releases, and to the Clusters and sources that these Releases use.
// It does not connect to a cluster.
package argocd

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// The types below contain only the Application fields that the importer reads. The user gets a notice for every other field. Do
// not add a field here unless the importer uses it, because the field would then be dropped silently. Where a convoy API type has
// exactly the same fields as Argo CD's type, the convoy type is used.

type application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              applicationSpec `json:"spec"`
	Operation         *operation      `json:"operation"`
	// Status is declared so that it causes no notice. It contains no configuration, so the importer ignores it.
	Status json.RawMessage `json:"status"`

	// origin is the file and document from which the Application was read. unknownFields contains the paths of the fields that
	// these types do not declare.
	origin        string
	unknownFields []string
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
	SkipSchemaValidation    bool             `json:"skipSchemaValidation"`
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
	// InitiatedBy declares no fields, so that each field in the input causes a notice, but an empty initiatedBy does not.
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
