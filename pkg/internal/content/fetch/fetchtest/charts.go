package fetchtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Chart returns a packaged chart, like the output of "helm package". It adds a Chart.yaml to the given files.
func Chart(t *testing.T, name, version string, files map[string]string) []byte {
	all := map[string]string{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: %s, version: %s}\n", name, version)}
	maps.Copy(all, files)
	return Tarball(t, name+"/", all)
}

// Entry is a version of a chart in an index.
type Entry struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest,omitempty"`
	URLs    []string `json:"urls"`
}

// ChartRepository is an HTTP handler that serves an index and its charts. It ignores the directory in a request's path.
type ChartRepository struct {
	t       *testing.T
	mutex   sync.Mutex
	entries map[string][]Entry
	files   map[string][]byte
}

// NewChartRepository returns a repository with no charts.
func NewChartRepository(t *testing.T) *ChartRepository {
	return &ChartRepository{t: t, entries: map[string][]Entry{}, files: map[string][]byte{"index.yaml": []byte("apiVersion: v1\nentries: {}\n")}}
}

// Add publishes a chart under a relative URL. The edits can change the chart's entry in the index.
func (c *ChartRepository) Add(name, version string, archive []byte, edits ...func(*Entry)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	file := name + "-" + version + ".tgz"
	entry := Entry{Version: version, Digest: fmt.Sprintf("%x", sha256.Sum256(archive)), URLs: []string{file}}
	for _, edit := range edits {
		edit(&entry)
	}
	c.entries[name] = append(c.entries[name], entry)
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": c.entries})
	require.NoError(c.t, err)
	c.files[file], c.files["index.yaml"] = archive, index
}

func (c *ChartRepository) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mutex.Lock()
	data, found := c.files[path.Base(r.URL.Path)]
	c.mutex.Unlock()
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
}
