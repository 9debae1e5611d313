package engine

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/release/revision"
)

// ToChild is a message from the parent: either a new job, or the response to a request of the current job.
type ToChild struct {
	Job      *Job
	Response Response
}

// ToParent is a message from the child: a request, or the result of the job if Request is nil.
type ToParent struct {
	Request *Request
	Result  Result
}

// Job is one step of a render. Exactly one of its first five fields is set.
type Job struct {
	Plan    *PlanJob
	Render  *RenderJob
	Search  *SearchJob
	Compile *MutationsJob
	Prepare *PrepareJob
	Limits  Limits
	// Scratch is an empty directory, if the job may run a plugin. The parent removes it.
	Scratch string
	// Keys is nil if the Release has no spec.decryption. Decrypted contains the values that the earlier steps have decrypted.
	Keys      *Keys
	Decrypted []string
}

// PlanJob finds the inputs that a content depends on.
type PlanJob struct {
	Content JSONContent
	App     App
	Packed  bool
	// Texts contains the values from ConfigMaps and Secrets, keyed by their index in the content's Helm values.
	Texts   map[int][]byte
	Plugins []plugin.Plugin
	// Variables contains the data of each object in the content's postBuild.substituteFrom.
	Variables []map[string]string
}

// RenderJob produces the objects of a content that has been planned.
type RenderJob struct {
	RenderSpec RenderSpec
	// Dependencies is the number of downloaded charts.
	Dependencies int
	Capabilities Capabilities
	IsUpgrade    bool
	Revision     int
	ReleaseUID   string
}

// SearchJob checks whether any of the files contains any of the words.
type SearchJob struct {
	Files, Words []string
}

// MutationsJob contains a Release's mutations and everything that they may read.
type MutationsJob struct {
	// Steps is the Release's mutations, as JSON.
	Steps []byte
	Texts map[int]string

	Name, Namespace     string
	Labels, Annotations map[string]string
	ClusterName         string
	ClusterMetadata     map[string]string
}

// PrepareJob joins the rendered contents and applies the mutations.
type PrepareJob struct {
	Parts     []Part
	Mutations MutationsJob
}

// RenderSpec is the data that a PlanJob passes on to a RenderJob.
type RenderSpec struct {
	Content    JSONContent
	App        App
	Packed     bool
	Values     []valuesLayer
	Plugin     *plugin.Plugin
	Executable []string
	Warnings   []string
	// Rendered is true if planning had to render the content to find out which files it reads. Objects is then the result.
	Rendered bool
	Objects  [][]byte
	// WithPlaceholders names the encrypted files that the plan has read without keys.
	WithPlaceholders []string
}

// Result is the result of a Job. Each kind of job sets only its own fields.
type Result struct {
	// RenderSpec, UsedFiles, ExtraDigest, MissingDependencies and HelmReleaseName are the result of a PlanJob.
	RenderSpec          RenderSpec
	UsedFiles           []string
	ExtraDigest         string
	MissingDependencies []Dependency
	HelmReleaseName     string

	// Objects are encoded as JSON, which is also the form that the size limit applies to.
	Objects [][]byte
	// ChartCRDs, Capabilities and Notes become the fields of those names in an Output.
	ChartCRDs    []string
	Capabilities revision.CapabilityUse
	Notes        string

	// Render is a manifest.Render as JSON. Its bodies are left out and are sent in Objects.
	Render []byte
	// Warnings are set by a RenderJob and by a PrepareJob.
	Warnings []string

	// Decrypted contains the values that this step and the earlier steps have decrypted.
	Decrypted []string

	MutationInputs map[string]string
	Mentioned      bool

	Failed bool
	Error  string
	// MemoryExceeded is true if the job has exceeded the memory limit. The job is still running, so the parent must
	// kill the child.
	MemoryExceeded bool
	// RanPlugin is true if the child has run a plugin. The parent must then kill the child's process group, to stop any process
	// that the plugin left running.
	RanPlugin bool
}

// JSONContent is a Content that is sent as JSON, because gob does not distinguish a pointer to a zero value from a nil pointer.
type JSONContent struct{ core.Content }

func (c JSONContent) GobEncode() ([]byte, error)   { return json.Marshal(c.Content) }
func (c *JSONContent) GobDecode(data []byte) error { return json.Unmarshal(data, &c.Content) }

// Verb is the kind of a Request.
type Verb int

const (
	VerbRead Verb = iota
	VerbList
	VerbStat
	VerbLookup
	// VerbScope asks whether a kind is namespaced.
	VerbScope
)

// OwnSource is the value of Request.Repository for the content's own source. Any other value is an index: into the content's Helm
// values during planning, and into its downloaded dependencies during rendering.
const OwnSource = -1

// Request is a request from a child to its parent, for data from a source or from the target cluster.
type Request struct {
	Verb       Verb
	Repository int
	Path       string
	Object     ObjectName
	Kind       schema.GroupVersionKind
}

// ObjectName contains the arguments of a chart's lookup call. An empty Name requests a list.
type ObjectName struct {
	APIVersion, Kind, Namespace, Name string
}

// Response is the parent's response to a Request.
type Response struct {
	Found, IsDir bool
	// Data is the content of a file, or an object as JSON.
	Data []byte
	// IsChunk is true if Data is the next part of a file. The final response, with IsChunk false, follows the last chunk.
	IsChunk    bool
	Contents   filetree.Contents
	Namespaced bool
}

// requestFunc sends a request to the parent and waits for the response. It returns no error, because the parent
// kills the child if a request fails.
type requestFunc func(Request) Response

// App contains the values of the build variables.
type App = buildvar.App

// Dependency is a subchart in a repository.
type Dependency struct {
	// Version is the version from Chart.lock, or the range from Chart.yaml if the chart has no lock file. Repository is an http,
	// https or oci URL, or an @alias.
	Name, Version, Repository string
}

// Capabilities describes the target cluster. Helm's default is used for a field that is empty.
type Capabilities struct {
	// KubeVersion has the form v1.34.3.
	KubeVersion string
	// APIVersions have the forms apps/v1 and apps/v1/Deployment.
	APIVersions []string
}
