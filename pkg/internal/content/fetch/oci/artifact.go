package oci

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	orascontent "oras.land/oras-go/v2/content"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/filetree"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

const (
	maxManifestBytes = 4 << 20

	helmConfig     = "application/vnd.cncf.helm.config.v1+json"
	helmProvenance = "application/vnd.cncf.helm.chart.provenance.v1.prov"
	// orasUnpack is the annotation that oras sets on a layer that it created from a directory.
	orasUnpack = "io.deis.oras.content.unpack"
)

// Download fetches an artifact by its digest, and unpacks it.
func (r *Registry) Download(ctx context.Context, version upstream.Version) (filetree.Content, error) {
	return r.Pull(ctx, version, version.Digest, "")
}

// Pull downloads an artifact and unpacks its layers in order, so that later files replace earlier files. If layerDigest is set,
// the artifact must consist of a single layer with that digest.
func (r *Registry) Pull(ctx context.Context, version upstream.Version, reference, layerDigest string) (filetree.Content, error) {
	repository, err := r.repository(version.Name)
	if err != nil {
		return nil, err
	}
	manifest, err := readManifest(ctx, repository, reference)
	if err != nil {
		return nil, err
	}
	layers := slices.DeleteFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
		return layer.MediaType == helmProvenance || layer.MediaType == ocispec.MediaTypeEmptyJSON
	})
	if len(layers) == 0 {
		return nil, upstream.SafeError("the artifact has no layer with files; an index of several artifacts is not supported")
	}
	if layerDigest != "" && (len(layers) > 1 || layers[0].Digest.String() != layerDigest) {
		return nil, upstream.ErrDigest
	}
	return filetree.Unpack(r.options, version.Revision, r.onlyCharts || manifest.Config.MediaType == helmConfig, func(a *filetree.Archive) error {
		for _, layer := range layers {
			if err := addLayer(ctx, a, repository, layer, isArchive(layer, len(layers) == 1)); err != nil {
				return err
			}
		}
		return nil
	})
}

func readManifest(ctx context.Context, repository *oras.Repository, reference string) (*ocispec.Manifest, error) {
	descriptor, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if descriptor.Size > maxManifestBytes {
		return nil, upstream.SafeError("the artifact's manifest exceeds the limit of 4 MiB")
	}
	data, err := orascontent.ReadAll(body, descriptor)
	if err != nil {
		return nil, explainDigest(err)
	}
	manifest := &ocispec.Manifest{}
	return manifest, json.Unmarshal(data, manifest)
}

// isArchive reports whether a layer is an archive to unpack, and not a single file. The media type is not enough to decide this,
// because oras gives every file the media type of a tar archive.
func isArchive(layer ocispec.Descriptor, isOnlyLayer bool) bool {
	title := layer.Annotations[ocispec.AnnotationTitle]
	hasArchiveSuffix := slices.ContainsFunc([]string{".tgz", ".tar.gz", ".tar"}, func(suffix string) bool { return strings.HasSuffix(title, suffix) })
	return title == "" || layer.Annotations[orasUnpack] == "true" || strings.HasSuffix(layer.MediaType, "gzip") || isOnlyLayer && hasArchiveSuffix
}

func addLayer(ctx context.Context, a *filetree.Archive, repository *oras.Repository, layer ocispec.Descriptor, isArchive bool) error {
	if err := a.CheckSize(layer.Size); err != nil {
		return err
	}
	if err := layer.Digest.Validate(); err != nil {
		return err
	}
	body, err := repository.Blobs().Fetch(ctx, layer)
	if err != nil {
		return err
	}
	defer body.Close()
	verified := orascontent.NewVerifyReader(body, layer)
	if isArchive {
		err = a.AddTar(verified)
	} else {
		err = a.AddFile(layer.Annotations[ocispec.AnnotationTitle], filemode.Regular, layer.Size, verified)
	}
	if err != nil {
		return err
	}
	return explainDigest(verified.Verify())
}

func explainDigest(err error) error {
	if errors.Is(err, orascontent.ErrMismatchedDigest) || errors.Is(err, orascontent.ErrTrailingData) {
		return upstream.ErrDigest
	}
	return err
}
