package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	orascontent "oras.land/oras-go/v2/content"
	oras "oras.land/oras-go/v2/registry/remote"
)

const (
	maxManifest = 4 << 20

	helmConfig     = "application/vnd.cncf.helm.config.v1+json"
	helmProvenance = "application/vnd.cncf.helm.chart.provenance.v1.prov"
	// orasUnpack marks a layer that oras made of a directory.
	orasUnpack = "io.deis.oras.content.unpack"
)

func (r *registry) download(ctx context.Context, version Version) (content, error) {
	return r.pull(ctx, version, version.Digest, "")
}

// pull lays an artifact's layers over each other. If layerDigest is set, the artifact must be that one layer.
func (r *registry) pull(ctx context.Context, version Version, reference, layerDigest string) (content, error) {
	repository, err := r.repository(version.Name)
	if err != nil {
		return nil, err
	}
	manifest, err := readManifest(ctx, repository, reference)
	if err != nil {
		return nil, err
	}
	layers := slices.DeleteFunc(manifest.Layers, func(layer oci.Descriptor) bool {
		return layer.MediaType == helmProvenance || layer.MediaType == oci.MediaTypeEmptyJSON
	})
	if len(layers) == 0 {
		return nil, refusal("it has no layer with files; an index of several artifacts cannot be read")
	}
	if layerDigest != "" && (len(layers) > 1 || layers[0].Digest.String() != layerDigest) {
		return nil, errDigest
	}
	return unpack(r.options, version.Revision, r.onlyCharts || manifest.Config.MediaType == helmConfig, func(a *archive) error {
		for _, layer := range layers {
			if err := addLayer(ctx, a, repository, layer, isArchive(layer, len(layers) == 1)); err != nil {
				return err
			}
		}
		return nil
	})
}

func readManifest(ctx context.Context, repository *oras.Repository, reference string) (*oci.Manifest, error) {
	described, body, err := repository.FetchReference(ctx, reference)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if described.Size > maxManifest {
		return nil, refusal("its manifest exceeds the limit of 4 MiB")
	}
	data, err := orascontent.ReadAll(body, described)
	if err != nil {
		return nil, explainDigest(err)
	}
	manifest := &oci.Manifest{}
	return manifest, json.Unmarshal(data, manifest)
}

// isArchive tells a layer of files from a layer that is one file. The media type alone cannot: oras calls every file a tar.
func isArchive(layer oci.Descriptor, alone bool) bool {
	title := layer.Annotations[oci.AnnotationTitle]
	named := slices.ContainsFunc([]string{".tgz", ".tar.gz", ".tar"}, func(suffix string) bool { return strings.HasSuffix(title, suffix) })
	return title == "" || layer.Annotations[orasUnpack] == "true" || strings.HasSuffix(layer.MediaType, "gzip") || alone && named
}

func addLayer(ctx context.Context, a *archive, repository *oras.Repository, layer oci.Descriptor, isArchive bool) error {
	if layer.Size > a.limit {
		return tooLarge(a.limit)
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
		err = a.addTar(verified)
	} else {
		err = a.addFile(layer.Annotations[oci.AnnotationTitle], filemode.Regular, layer.Size, verified)
	}
	if err != nil {
		return err
	}
	return explainDigest(verified.Verify())
}

func explainDigest(err error) error {
	if errors.Is(err, orascontent.ErrMismatchedDigest) || errors.Is(err, orascontent.ErrTrailingData) {
		return errDigest
	}
	return err
}
