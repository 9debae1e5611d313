package flux

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

// These types contain the fields of Flux's API that the importer handles. Any other field is reported as not imported, so a field
// that Flux adds later is never dropped silently.

// noEffect is a field that only tunes how Flux's controllers work, and does not change what is deployed.
type noEffect json.RawMessage

func (*noEffect) UnmarshalJSON([]byte) error { return nil }

type localReference struct {
	Name string `json:"name"`
}

type objectReference struct {
	APIVersion noEffect `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Name       string   `json:"name"`
	Namespace  string   `json:"namespace"`
}

type sourceSpec struct {
	URL           string           `json:"url"`
	Interval      *metav1.Duration `json:"interval"`
	Timeout       noEffect         `json:"timeout"`
	Provider      string           `json:"provider"`
	Suspend       bool             `json:"suspend"`
	SecretRef     *localReference  `json:"secretRef"`
	CertSecretRef *localReference  `json:"certSecretRef"`
}

type gitRepositorySpec struct {
	sourceSpec
	Ref struct {
		Branch string `json:"branch"`
		Tag    string `json:"tag"`
		SemVer string `json:"semver"`
		Name   string `json:"name"`
		Commit string `json:"commit"`
	} `json:"ref"`
	RecurseSubmodules bool `json:"recurseSubmodules"`
}

type helmRepositorySpec struct {
	sourceSpec
	Type            string `json:"type"`
	Insecure        bool   `json:"insecure"`
	PassCredentials bool   `json:"passCredentials"`
}

type ociRepositorySpec struct {
	sourceSpec
	Ref struct {
		Digest string `json:"digest"`
		SemVer string `json:"semver"`
		Tag    string `json:"tag"`
	} `json:"ref"`
	LayerSelector struct {
		MediaType string   `json:"mediaType"`
		Operation noEffect `json:"operation"`
	} `json:"layerSelector"`
	Insecure bool `json:"insecure"`
}

type artifactGeneratorSpec struct {
	Sources []struct {
		objectReference
		Alias string `json:"alias"`
	} `json:"sources"`
	Artifacts []struct {
		Name           string     `json:"name"`
		Revision       noEffect   `json:"revision"`
		OriginRevision noEffect   `json:"originRevision"`
		Copy           []copyRule `json:"copy"`
	} `json:"artifacts"`
}

type copyRule struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// deploymentSpec contains the fields that Kustomizations and HelmReleases share.
type deploymentSpec struct {
	Interval           noEffect          `json:"interval"`
	Timeout            *metav1.Duration  `json:"timeout"`
	Suspend            bool              `json:"suspend"`
	TargetNamespace    string            `json:"targetNamespace"`
	ServiceAccountName string            `json:"serviceAccountName"`
	DependsOn          []core.Dependency `json:"dependsOn"`
	KubeConfig         *struct {
		SecretRef struct {
			Name string `json:"name"`
			Key  string `json:"key"`
		} `json:"secretRef"`
	} `json:"kubeConfig"`
	CommonMetadata *struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"commonMetadata"`
}

type kustomizeEdits struct {
	Patches []struct {
		Patch  string                  `json:"patch"`
		Target *core.KustomizeSelector `json:"target"`
	} `json:"patches"`
	Images []struct {
		Name    string `json:"name"`
		NewName string `json:"newName"`
		NewTag  string `json:"newTag"`
		Digest  string `json:"digest"`
	} `json:"images"`
}

type kustomizationSpec struct {
	deploymentSpec
	kustomizeEdits
	SourceRef      objectReference  `json:"sourceRef"`
	Path           string           `json:"path"`
	NamePrefix     string           `json:"namePrefix"`
	NameSuffix     string           `json:"nameSuffix"`
	Components     []string         `json:"components"`
	PostBuild      *core.PostBuild  `json:"postBuild"`
	Prune          bool             `json:"prune"`
	DeletionPolicy string           `json:"deletionPolicy"`
	Force          bool             `json:"force"`
	Wait           bool             `json:"wait"`
	HealthChecks   []healthCheck    `json:"healthChecks"`
	RetryInterval  *metav1.Duration `json:"retryInterval"`
	Ignore         []ignoreRule     `json:"ignore"`
	Decryption     *struct {
		Provider  core.DecryptionProvider `json:"provider"`
		SecretRef localReference          `json:"secretRef"`
	} `json:"decryption"`
}

type healthCheck struct {
	objectReference
	APIVersion string `json:"apiVersion"`
}

type ignoreRule struct {
	Paths  []string               `json:"paths"`
	Target core.KustomizeSelector `json:"target"`
}

type helmReleaseSpec struct {
	deploymentSpec
	Chart *struct {
		Metadata noEffect  `json:"metadata"`
		Spec     chartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef         *objectReference      `json:"chartRef"`
	ReleaseName      string                `json:"releaseName"`
	StorageNamespace string                `json:"storageNamespace"`
	MaxHistory       *int32                `json:"maxHistory"`
	Values           *runtime.RawExtension `json:"values"`
	ValuesFrom       []valuesReference     `json:"valuesFrom"`
	PostRenderers    []struct {
		Kustomize kustomizeEdits `json:"kustomize"`
	} `json:"postRenderers"`
	DriftDetection struct {
		Mode   string       `json:"mode"`
		Ignore []ignoreRule `json:"ignore"`
	} `json:"driftDetection"`
	Install struct {
		helmAction
		SkipCRDs        bool     `json:"skipCRDs"`
		CreateNamespace bool     `json:"createNamespace"`
		Replace         noEffect `json:"replace"`
	} `json:"install"`
	Upgrade struct {
		helmAction
		Force         bool     `json:"force"`
		CleanupOnFail noEffect `json:"cleanupOnFail"`
	} `json:"upgrade"`
	Rollback struct {
		helmCleanup
		CleanupOnFail      noEffect `json:"cleanupOnFail"`
		DisableWaitForJobs noEffect `json:"disableWaitForJobs"`
		ServerSideApply    noEffect `json:"serverSideApply"`
	} `json:"rollback"`
	Uninstall struct {
		helmCleanup
		KeepHistory         noEffect `json:"keepHistory"`
		DeletionPropagation string   `json:"deletionPropagation"`
	} `json:"uninstall"`
	Test struct {
		Enable         bool     `json:"enable"`
		Timeout        noEffect `json:"timeout"`
		IgnoreFailures noEffect `json:"ignoreFailures"`
		Filters        noEffect `json:"filters"`
	} `json:"test"`
	PersistentClient noEffect `json:"persistentClient"`
	WaitStrategy     noEffect `json:"waitStrategy"`
}

type chartSpec struct {
	Chart                    string          `json:"chart"`
	Version                  string          `json:"version"`
	SourceRef                objectReference `json:"sourceRef"`
	Interval                 noEffect        `json:"interval"`
	ReconcileStrategy        string          `json:"reconcileStrategy"`
	ValuesFiles              []string        `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool            `json:"ignoreMissingValuesFiles"`
}

type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
	Literal    bool   `json:"literal"`
}

// helmAction contains the fields that install and upgrade share.
type helmAction struct {
	Timeout  *metav1.Duration `json:"timeout"`
	Strategy struct {
		Name          string           `json:"name"`
		RetryInterval *metav1.Duration `json:"retryInterval"`
	} `json:"strategy"`
	Remediation *struct {
		Retries              int32    `json:"retries"`
		RemediateLastFailure *bool    `json:"remediateLastFailure"`
		Strategy             string   `json:"strategy"`
		IgnoreTestFailures   noEffect `json:"ignoreTestFailures"`
	} `json:"remediation"`
	CRDs                     string   `json:"crds"`
	DisableWait              bool     `json:"disableWait"`
	DisableHooks             bool     `json:"disableHooks"`
	DisableTakeOwnership     bool     `json:"disableTakeOwnership"`
	DisableSchemaValidation  bool     `json:"disableSchemaValidation"`
	DisableOpenAPIValidation bool     `json:"disableOpenAPIValidation"`
	DisableWaitForJobs       bool     `json:"disableWaitForJobs"`
	ServerSideApply          noEffect `json:"serverSideApply"`
}

// helmCleanup contains the fields that rollback and uninstall share.
type helmCleanup struct {
	Timeout      noEffect `json:"timeout"`
	DisableWait  noEffect `json:"disableWait"`
	DisableHooks bool     `json:"disableHooks"`
}
