package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/klog/v2"

	"github.com/convoy-release/convoy/pkg/internal/content/render/plugin"
	"github.com/convoy-release/convoy/pkg/internal/util/naming"
)

// planPlugin keeps the whole source and all variables, as there is no telling what a command reads.
func (p *planner) planPlugin() error {
	if err := checkDirectory(p.src, p.dir); err != nil {
		return err
	}
	// A command that collects its directory's files may pass over a broken symlink without failing.
	mayHoldObjects := func(name string) bool {
		return isYAMLOrJSON(name) || extensionOf(name) == ".jsonnet" || mayBeDirectory(name)
	}
	if err := firstUsedLink(p.src.List(p.dir).BrokenLinks, p.dir, mayHoldObjects); err != nil {
		return err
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
		recipe.Executable = p.src.List(".").Executable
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
		if candidate.Matches(filesUnder(p.src, p.dir)) {
			return true, nil
		}
		// Without the file that marks it, the directory would be rendered as something else.
		return false, firstUsedLink(p.src.List(p.dir).BrokenLinks, p.dir, func(name string) bool { return candidate.Matches([]string{name}) })
	}
	// What a command reads to decide is no input of the render, unless its plugin is chosen.
	src := newParentSource(p.ask, OwnSource)
	if err := p.unpack(candidate, src, src.List(".").Executable); err != nil {
		return false, err
	}
	found, err := p.workspace.Find(p.dir, plugin.Environment(p.variables, p.content.Plugin))
	return found, p.pluginError(candidate, err)
}

func (w *worker) renderPlugin(j *RenderJob) error {
	chosen, content := j.Recipe.Plugin, j.Recipe.Content.Plugin
	dir, err := CleanPath(content.Path)
	if err != nil {
		return err
	}
	if err := w.unpack(chosen, newParentSource(w.ask, OwnSource), j.Recipe.Executable); err != nil {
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
	contents := src.List(".")
	for _, link := range contents.BrokenLinks {
		if err := w.workspace.WriteBrokenLink(link.Name); err != nil {
			return w.pluginError(owner, err)
		}
	}
	for _, name := range contents.Files {
		data, _ := src.Read(name)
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
		err = w.out.limits.BytesError()
	case errors.Is(err, plugin.ErrMemory):
		err = w.out.limits.MemoryError()
	}
	return fmt.Errorf("plugin %q: %w", failed.Name(), err)
}

// RemoveScratch removes the directory in which a plugin ran. It logs a failure.
func RemoveScratch(dir string) {
	// Package managers make the directories of their caches read-only.
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(name, 0o700)
		}
		return err
	})
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		klog.ErrorS(err, "Cannot remove a plugin's directory")
	}
}
