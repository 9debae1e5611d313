package packaging

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Image is the name and the runtime configuration of a Linux container image.
type Image struct {
	// Name includes the tag.
	Name string `json:"-"`
	// Architecture is a GOARCH value.
	Architecture string `json:"-"`

	User string   `json:",omitempty"`
	Env  []string `json:",omitempty"`
	Cmd  []string `json:",omitempty"`
}

type imageConfig struct {
	Architecture string `json:"architecture"`
	OS           string `json:"os"`
	Config       Image  `json:"config"`
	RootFS       struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	} `json:"rootfs"`
}

type imageManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// ImageArchive returns images that share one root file system, in the format of `docker save`.
func ImageArchive(root []Entry, images ...Image) ([]byte, error) {
	layer, err := Tar(root)
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(layer))
	entries := []Entry{File("layer.tar", 0o644, layer)}
	var manifests []imageManifest
	for i, image := range images {
		config := imageConfig{Architecture: image.Architecture, OS: "linux", Config: image}
		config.RootFS.Type, config.RootFS.DiffIDs = "layers", []string{digest}
		content, err := json.Marshal(config)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("config-%d.json", i)
		entries = append(entries, File(name, 0o644, content))
		manifests = append(manifests, imageManifest{Config: name, RepoTags: []string{image.Name}, Layers: []string{"layer.tar"}})
	}
	content, err := json.Marshal(manifests)
	if err != nil {
		return nil, err
	}
	return Tar(append(entries, File("manifest.json", 0o644, content)))
}
