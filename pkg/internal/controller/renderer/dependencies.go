package renderer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/controller/source"
	"github.com/convoy-release/convoy/pkg/internal/fetch"
)

func (j *job) downloadDependencies(ctx context.Context, p *part) error {
	var size int64
	for _, wanted := range p.plan.Missing {
		chart, err := j.poller.Dependency(ctx, j.Release.Namespace, wanted.Repository, fetch.Selector{Name: wanted.Name, Version: wanted.Version})
		if err != nil {
			return source.NotReady{Err: fmt.Errorf("dependency %q: %w", wanted.Name, err)}
		}
		archive, err := pack(chart.Files)
		if err != nil {
			return fmt.Errorf("dependency %q: %w", wanted.Name, err)
		}
		// They wait in this process, where the limit on a render's memory does not reach.
		if size += int64(len(archive)); size > j.Pool.Limits().Bytes {
			return fmt.Errorf("the chart's dependencies, packed, exceed a render's size limit of %d bytes", j.Pool.Limits().Bytes)
		}
		p.dependencies = append(p.dependencies, archive)
	}
	return nil
}

// pack gives a chart the form in which Helm loads a dependency. Unlike the download, it is known to be within the limits.
func pack(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
