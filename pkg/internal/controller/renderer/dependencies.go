package renderer

import (
	"context"
	"fmt"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
	"github.com/convoy-release/convoy/pkg/internal/controller/source"
)

func (j *job) downloadDependencies(ctx context.Context, p *part) error {
	var size int64
	for _, dependency := range p.plan.MissingDependencies {
		name := fmt.Sprintf("dependency %q", dependency.Name)
		chart, err := j.poller.Dependency(ctx, j.Release.Namespace, dependency.Repository, upstream.Selector{Name: dependency.Name, Version: dependency.Version})
		if err != nil {
			return source.NotReadyError{Err: fmt.Errorf("%s: %w", name, err)}
		}
		// The charts stay on disk until the job ends, and the render has to load all of them into memory.
		if size += chart.Size(); size > j.Pool.Limits().Memory {
			return fmt.Errorf("the chart's unpacked dependencies exceed the render memory limit of %d bytes (--max-render-memory)", j.Pool.Limits().Memory)
		}
		p.dependencies = append(p.dependencies, sourceOf(chart, name))
	}
	return nil
}
