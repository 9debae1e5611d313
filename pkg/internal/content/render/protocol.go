package render

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime/schema"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
)

// toChild is a job, or the answer to a question of the job in progress.
type toChild struct {
	Job    *job
	Answer answer
}

// toParent is a question, or else the end of a job.
type toParent struct {
	Question *question
	Result   result
}

// job is one step of a render. One of its pointers is set.
type job struct {
	Plan    *planJob
	Render  *renderJob
	Search  *searchJob
	Compile *mutationsJob
	Prepare *prepareJob
	Limits  Limits
	// Scratch is an empty directory, if the job may run a plugin. The parent removes it.
	Scratch string
}

type planJob struct {
	Content jsonContent
	App     App
	Packed  bool
	// Texts are the keys of ConfigMaps and Secrets, by index in the content's values.
	Texts   map[int][]byte
	Plugins []plugin.Plugin
}

type renderJob struct {
	Recipe recipe
	// Dependencies is the number of downloaded charts.
	Dependencies int
	Capabilities Capabilities
	IsUpgrade    bool
	Revision     int
}

type searchJob struct {
	Files, Words []string
}

type mutationsJob struct {
	// Steps is the Release's mutations, as JSON.
	Steps []byte
	Texts map[int]string

	Name, Namespace     string
	Labels, Annotations map[string]string
	ClusterName         string
	ClusterMetadata     map[string]string
}

type prepareJob struct {
	Parts     []Part
	Mutations mutationsJob
}

// recipe is what planning hands on to rendering.
type recipe struct {
	Content    jsonContent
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

type result struct {
	// Recipe, Used, Extra and Missing are the result of planning.
	Recipe  recipe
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

// jsonContent travels as JSON, since gob does not tell a pointer to nothing from no pointer.
type jsonContent struct{ core.Content }

func (c jsonContent) GobEncode() ([]byte, error)   { return json.Marshal(c.Content) }
func (c *jsonContent) GobDecode(data []byte) error { return json.Unmarshal(data, &c.Content) }

type verb int

const (
	verbRead verb = iota
	verbList
	verbStat
	verbLookup
	// verbScope asks whether a kind is namespaced.
	verbScope
)

// ownSource is the repository of a question about the content's own source. Others are indexes:
// in its values while planning, and in its downloaded dependencies while rendering.
const ownSource = -1

type question struct {
	Verb       verb
	Repository int
	Path       string
	Object     objectName
	Kind       schema.GroupVersionKind
}

type objectName struct {
	APIVersion, Kind, Namespace, Name string
}

type answer struct {
	Found, IsDir bool
	// Data is a file, or an object as JSON.
	Data []byte
	// IsChunk says that Data is the next piece of a file, and that the answer itself is still to come.
	IsChunk    bool
	Contents   filetree.Contents
	Namespaced bool
}

// asker puts a question to the parent. It cannot fail: a parent that has no answer ends the child.
type asker func(question) answer
