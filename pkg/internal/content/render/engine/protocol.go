package engine

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/buildvar"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

// ToChild is a job, or the answer to a question of the job in progress.
type ToChild struct {
	Job    *Job
	Answer Answer
}

// ToParent is a question, or else the end of a job.
type ToParent struct {
	Question *Question
	Result   Result
}

// Job is one step of a render. One of its pointers is set.
type Job struct {
	Plan    *PlanJob
	Render  *RenderJob
	Search  *SearchJob
	Compile *MutationsJob
	Prepare *PrepareJob
	Limits  Limits
	// Scratch is an empty directory, if the job may run a plugin. The parent removes it.
	Scratch string
}

// PlanJob asks what a content depends on.
type PlanJob struct {
	Content JSONContent
	App     App
	Packed  bool
	// Texts are the keys of ConfigMaps and Secrets, by index in the content's values.
	Texts   map[int][]byte
	Plugins []plugin.Plugin
}

// RenderJob asks for the objects of a content that has been planned.
type RenderJob struct {
	Recipe Recipe
	// Dependencies is the number of downloaded charts.
	Dependencies int
	Capabilities Capabilities
	IsUpgrade    bool
	Revision     int
}

// SearchJob asks whether one of the files contains one of the words.
type SearchJob struct {
	Files, Words []string
}

// MutationsJob holds a Release's mutations and all that they may read.
type MutationsJob struct {
	// Steps is the Release's mutations, as JSON.
	Steps []byte
	Texts map[int]string

	Name, Namespace     string
	Labels, Annotations map[string]string
	ClusterName         string
	ClusterMetadata     map[string]string
}

// PrepareJob asks to join the rendered contents and to apply the mutations.
type PrepareJob struct {
	Parts     []Part
	Mutations MutationsJob
}

// Recipe is what planning hands on to rendering.
type Recipe struct {
	Content    JSONContent
	App        App
	Packed     bool
	Values     []valuesLayer
	Plugin     *plugin.Plugin
	Executable []string
	Warnings   []string
	// Rendered says that Objects are the render, as it took one to learn which files it reads.
	Rendered bool
	Objects  [][]byte
}

// Result ends a Job. Each kind of job fills in its own fields.
type Result struct {
	// Recipe, Used, Extra and Missing are the result of planning.
	Recipe  Recipe
	Used    []string
	Extra   string
	Missing []Dependency

	// Objects are JSON, the form in which they are measured.
	Objects [][]byte

	// Render is a manifest.Render as JSON, without its bodies, which are Objects. Warnings are about it.
	Render   []byte
	Warnings []string

	MutationInputs map[string]string
	Mentioned      bool

	Failed bool
	Error  string
	// Exhausted says that the job is still running, past the memory limit, and the child must go.
	Exhausted bool
	// Spent says that the child has run a plugin, and must go along with all that the plugin left running.
	Spent bool
}

// JSONContent travels as JSON, since gob does not tell a pointer to nothing from no pointer.
type JSONContent struct{ core.Content }

func (c JSONContent) GobEncode() ([]byte, error)   { return json.Marshal(c.Content) }
func (c *JSONContent) GobDecode(data []byte) error { return json.Unmarshal(data, &c.Content) }

// Verb is the kind of a Question.
type Verb int

const (
	VerbRead Verb = iota
	VerbList
	VerbStat
	VerbLookup
	// VerbScope asks whether a kind is namespaced.
	VerbScope
)

// OwnSource is the repository of a question about the content's own source. Others are indexes:
// in its values while planning, and in its downloaded dependencies while rendering.
const OwnSource = -1

// Question is what a child asks its parent about a source or the target cluster.
type Question struct {
	Verb       Verb
	Repository int
	Path       string
	Object     ObjectName
	Kind       schema.GroupVersionKind
}

// ObjectName names what a chart looks up. Without a Name, it means a list.
type ObjectName struct {
	APIVersion, Kind, Namespace, Name string
}

// Answer is the parent's reply to a Question.
type Answer struct {
	Found, IsDir bool
	// Data is a file, or an object as JSON.
	Data []byte
	// IsChunk says that Data is the next piece of a file, and that the answer itself is still to come.
	IsChunk    bool
	Contents   filetree.Contents
	Namespaced bool
}

// asker puts a question to the parent. It cannot fail: a parent that has no answer ends the child.
type asker func(Question) Answer

// App holds the values of the build variables.
type App = buildvar.App

// Dependency is a subchart in a repository.
type Dependency struct {
	// Version is the one in Chart.lock, or else the range in Chart.yaml. Repository is an http, https or oci URL, or an @alias.
	Name, Version, Repository string
}

// Capabilities describes the target cluster. A field left empty takes Helm's default.
type Capabilities struct {
	// KubeVersion has the form v1.34.3.
	KubeVersion string
	// APIVersions have the forms apps/v1 and apps/v1/Deployment.
	APIVersions []string
}
