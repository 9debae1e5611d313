package kubelet

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
)

type image struct {
	name    string
	command []string
}

type imageConfig struct {
	Architecture string `json:"architecture"`
	OS           string `json:"os"`
	Config       struct {
		Env []string
		Cmd []string
	} `json:"config"`
	RootFS struct {
		Type    string   `json:"type"`
		DiffIDs []string `json:"diff_ids"`
	} `json:"rootfs"`
}

type imageManifest struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// busyboxLayer returns a root file system with BusyBox under each of its applets' names.
func busyboxLayer(busybox []byte, applets []string) ([]byte, error) {
	entries := []tarEntry{
		directory("bin", 0o755),
		directory("etc", 0o755),
		directory("root", 0o700),
		directory("tmp", 0o1777),
		directory("usr", 0o755),
		{header: tar.Header{Typeflag: tar.TypeSymlink, Name: "usr/bin", Linkname: "../bin"}},
		file("bin/busybox", 0o755, busybox),
		file("etc/passwd", 0o644, []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/:/bin/false\n")),
		file("etc/group", 0o644, []byte("root:x:0:\nnogroup:x:65534:\n")),
	}
	for _, applet := range applets {
		if applet != "busybox" {
			entries = append(entries, tarEntry{header: tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}})
		}
	}
	return archive(entries)
}

// imageArchive returns images that share one layer, in the format of `docker save`.
func imageArchive(layer []byte, images ...image) ([]byte, error) {
	entries := []tarEntry{file("layer.tar", 0o644, layer)}
	var manifests []imageManifest
	for i, image := range images {
		config := imageConfig{Architecture: runtime.GOARCH, OS: runtime.GOOS}
		config.Config.Env = []string{"PATH=/bin"}
		config.Config.Cmd = image.command
		config.RootFS.Type = "layers"
		config.RootFS.DiffIDs = []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}
		content, err := json.Marshal(config)
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("config-%d.json", i)
		entries = append(entries, file(name, 0o644, content))
		manifests = append(manifests, imageManifest{Config: name, RepoTags: []string{image.name}, Layers: []string{"layer.tar"}})
	}
	content, err := json.Marshal(manifests)
	if err != nil {
		return nil, err
	}
	return archive(append(entries, file("manifest.json", 0o644, content)))
}

type tarEntry struct {
	header  tar.Header
	content []byte
}

func directory(name string, mode int64) tarEntry {
	return tarEntry{header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode}}
}

func file(name string, mode int64, content []byte) tarEntry {
	return tarEntry{header: tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content: content}
}

func archive(entries []tarEntry) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for _, entry := range entries {
		if err := writer.WriteHeader(&entry.header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(entry.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}
