package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/convoy-release/convoy/pkg/internal/naming"
	"github.com/convoy-release/convoy/pkg/internal/render/plugin"
)

// planPlugin keeps the whole source and all variables, as there is no telling what a command reads.
func (p *planner) planPlugin() error {
	if len(filesUnder(p.src, p.dir)) == 0 {
		return fmt.Errorf("path %q is not a directory of the source", p.dir)
	}
	recipe := &p.result.Recipe
	if recipe.Plugin == nil {
		var err error
		if recipe.Plugin, err = p.choosePlugin(p.content.Plugin.Name); err != nil {
			return err
		}
	}
	p.content.Plugin.Name = recipe.Plugin.Name()
	p.src.keep(".")
	if recipe.Plugin.Spec.PreserveFileMode {
		recipe.Executable = p.src.executables()
	}
	p.result.Extra = naming.Digest([]any{recipe.Plugin, p.variables, recipe.Executable})
	return nil
}

func (p *planner) choosePlugin(name string) (*plugin.Plugin, error) {
	if name == "" {
		found, err := p.discoverPlugin()
		if found == nil && err == nil {
			err = fmt.Errorf("no plugin recognises the directory %q", p.dir)
		}
		return found, err
	}
	at := slices.IndexFunc(p.job.Plugins, func(installed plugin.Plugin) bool { return installed.Name() == name })
	if at < 0 {
		return nil, fmt.Errorf("plugin %q is not installed", name)
	}
	named := &p.job.Plugins[at]
	if !named.Discovers() {
		return named, nil
	}
	recognises, err := p.recognises(named)
	if err == nil && !recognises {
		err = fmt.Errorf("plugin %q does not recognise the directory %q", name, p.dir)
	}
	return named, err
}

// discoverPlugin returns the first plugin that recognises the content's directory, if any does.
func (p *planner) discoverPlugin() (*plugin.Plugin, error) {
	for i := range p.job.Plugins {
		if recognises, err := p.recognises(&p.job.Plugins[i]); err != nil || recognises {
			return &p.job.Plugins[i], err
		}
	}
	return nil, nil
}

func (p *planner) recognises(candidate *plugin.Plugin) (bool, error) {
	if !candidate.DiscoversByCommand() {
		return candidate.Matches(filesUnder(p.src, p.dir)), nil
	}
	// What a command reads to decide is no input of the render, unless its plugin is chosen.
	src := newParentSource(p.ask, ownSource)
	if err := p.unpack(candidate, src, src.executables()); err != nil {
		return false, err
	}
	found, err := p.workspace.Find(p.dir, plugin.Environment(p.variables, p.content.Plugin))
	return found, p.pluginError(candidate, err)
}

func (w *worker) renderPlugin(j *renderJob) error {
	chosen, content := j.Recipe.Plugin, j.Recipe.Content.Plugin
	dir, err := cleanPath(content.Path)
	if err != nil {
		return err
	}
	if err := w.unpack(chosen, memorySource(j.Files), j.Recipe.Executable); err != nil {
		return err
	}
	variables := plugin.WithCluster(j.Recipe.App.Values(content.Path), j.Capabilities.KubeVersion, j.Capabilities.APIVersions)
	output, err := w.workspace.Generate(dir, plugin.Environment(variables, content))
	if err != nil {
		return w.pluginError(chosen, err)
	}
	return w.out.addFile(fmt.Sprintf("the output of plugin %q", chosen.Name()), output)
}

// unpack gives a plugin a copy of the source that is its own.
func (w *worker) unpack(owner *plugin.Plugin, src source, executable []string) error {
	var err error
	if w.workspace, err = plugin.NewWorkspace(owner, w.scratch, plugin.Limits{Output: w.out.limits.Bytes, Memory: w.out.limits.Memory}); err != nil {
		return w.pluginError(owner, err)
	}
	for _, name := range src.list(".") {
		data, _ := src.read(name)
		_, isExecutable := slices.BinarySearch(executable, name)
		if err := w.workspace.Write(name, data, isExecutable); err != nil {
			return w.pluginError(owner, err)
		}
	}
	return nil
}

func (w *worker) pluginError(failed *plugin.Plugin, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, plugin.ErrOutput):
		err = w.out.limits.bytesError()
	case errors.Is(err, plugin.ErrMemory):
		err = w.out.limits.memoryError()
	}
	return fmt.Errorf("plugin %q: %w", failed.Name(), err)
}
