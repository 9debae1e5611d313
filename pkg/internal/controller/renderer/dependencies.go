package renderer

import (
	"context"
	"fmt"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
)

func (j *job) downloadDependencies(ctx context.Context, p *part) error {
	var size int64
	for _, wanted := range p.plan.Missing {
		name := fmt.Sprintf("dependency %q", wanted.Name)
		chart, err := j.poller.Dependency(ctx, j.Release.Namespace, wanted.Repository, upstream.Selector{Name: wanted.Name, Version: wanted.Version})
		if err != nil {
			return source.NotReady{Err: fmt.Errorf("%s: %w", name, err)}
		}
		// They stay on disk until the job ends, and the render would have to hold them all in memory.
		if size += chart.Size(); size > j.Pool.Limits().Memory {
			return fmt.Errorf("the chart's dependencies, unpacked, exceed a render's memory limit of %d bytes", j.Pool.Limits().Memory)
		}
		p.dependencies = append(p.dependencies, sourceOf(chart, name))
	}
	return nil
}
