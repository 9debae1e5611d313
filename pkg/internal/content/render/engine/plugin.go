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

// planPlugin makes all files of the source and all variables inputs, because it is not known which of them a command reads.
func (p *planner) planPlugin() error {
	if err := checkDirectory(p.src, p.dir); err != nil {
		return err
	}
	// A command that reads all files in its directory may skip a broken symlink without failing.
	mayContainObjects := func(name string) bool {
		return isYAMLOrJSON(name) || extensionOf(name) == ".jsonnet" || mayBeDirectory(name)
	}
	if err := firstUsedLink(p.src.List(p.dir).BrokenLinks, p.dir, mayContainObjects); err != nil {
		return err
	}
	renderSpec := &p.result.RenderSpec
	if renderSpec.Plugin == nil {
		var err error
		if renderSpec.Plugin, err = p.choosePlugin(p.content.Plugin.Name); err != nil {
			return err
		}
	}
	p.content.Plugin.Name = renderSpec.Plugin.Name()
	p.src.markUsed(".")
	if renderSpec.Plugin.Spec.PreserveFileMode {
		renderSpec.Executable = p.src.List(".").Executable
	}
	p.result.ExtraDigest = naming.Digest([]any{renderSpec.Plugin, p.variables, renderSpec.Executable})
	return nil
}

func (p *planner) choosePlugin(name string) (*plugin.Plugin, error) {
	if name == "" {
		found, err := p.discoverPlugin()
		if found == nil && err == nil {
			err = fmt.Errorf("no plugin's discover rule matches the directory %q; set plugin.name to choose a plugin", p.dir)
		}
		return found, err
	}
	index := slices.IndexFunc(p.job.Plugins, func(installed plugin.Plugin) bool { return installed.Name() == name })
	if index < 0 {
		return nil, fmt.Errorf("plugin %q is not installed; check the name against the controller manager's --plugin-config file", name)
	}
	named := &p.job.Plugins[index]
	if !named.Discovers() {
		return named, nil
	}
	matches, err := p.matchesDirectory(named)
	if err == nil && !matches {
		err = fmt.Errorf("the discover rule of plugin %q does not match the directory %q", name, p.dir)
	}
	return named, err
}

// discoverPlugin returns the first plugin whose discovery rule matches the content's directory, or nil.
func (p *planner) discoverPlugin() (*plugin.Plugin, error) {
	for i := range p.job.Plugins {
		if matches, err := p.matchesDirectory(&p.job.Plugins[i]); err != nil || matches {
			return &p.job.Plugins[i], err
		}
	}
	return nil, nil
}

func (p *planner) matchesDirectory(candidate *plugin.Plugin) (bool, error) {
	if !candidate.DiscoversByCommand() {
		if candidate.Matches(filesUnder(p.src, p.dir)) {
			return true, nil
		}
		// Fail if the glob matches a broken symlink. Otherwise the directory would be rendered as a different type of content.
		return false, firstUsedLink(p.src.List(p.dir).BrokenLinks, p.dir, func(name string) bool { return candidate.Matches([]string{name}) })
	}
	// Use a separate parentSource, so that the files copied for discovery do not become inputs of the render. They become inputs
	// only if this plugin is chosen.
	src := newParentSource(p.request, OwnSource)
	if err := p.createWorkspace(candidate, src, src.List(".").Executable); err != nil {
		return false, err
	}
	found, err := p.workspace.Find(p.dir, plugin.Environment(p.variables, p.content.Plugin))
	return found, p.pluginError(candidate, err)
}

func (w *worker) renderPlugin(j *RenderJob) error {
	chosen, content := j.RenderSpec.Plugin, j.RenderSpec.Content.Plugin
	dir, err := CleanPath(content.Path)
	if err != nil {
		return err
	}
	if err := w.createWorkspace(chosen, newParentSource(w.request, OwnSource), j.RenderSpec.Executable); err != nil {
		return err
	}
	variables := plugin.WithCluster(j.RenderSpec.App.Values(content.Path), j.Capabilities.KubeVersion, j.Capabilities.APIVersions)
	output, err := w.workspace.Generate(dir, plugin.Environment(variables, content))
	if err != nil {
		return w.pluginError(chosen, err)
	}
	return w.out.addFile(fmt.Sprintf("the output of plugin %q", chosen.Name()), output)
}

// createWorkspace copies the source to a new workspace for a plugin.
func (w *worker) createWorkspace(owner *plugin.Plugin, src source, executable []string) error {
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
	// Some package managers make their cache directories read-only, which would make RemoveAll fail.
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(name, 0o700)
		}
		return err
	})
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		klog.ErrorS(err, "Failed to remove a plugin's scratch directory")
	}
}
