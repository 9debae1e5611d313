package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// maxStderr is how much of the end of a command's standard error goes into an error.
	maxStderr = 600
	// pipeDelay is how long the output may stay open after a command has ended.
	pipeDelay = 2 * time.Second
)

// A command is ended for going past one of its Limits.
var (
	ErrOutput = errors.New("too much output")
	ErrMemory = errors.New("too much memory")
)

// Limits bound a command, in bytes.
type Limits struct {
	Output, Memory int64
}

// Workspace is a copy of a source for one plugin to run in. Commands join the caller's process group, which must be
// its own: their memory is measured by it, and whoever limits their time kills it.
type Workspace struct {
	plugin *Plugin
	limits Limits
	root   string
}

// NewWorkspace makes an empty workspace within a directory that the caller will remove.
func NewWorkspace(plugin *Plugin, scratch string, limits Limits) (*Workspace, error) {
	root, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return nil, err
	}
	w := &Workspace{plugin, limits, root}
	return w, errors.Join(os.Mkdir(w.home(), 0o700), os.Mkdir(w.temp(), 0o700))
}

func (w *Workspace) home() string { return filepath.Join(w.root, "home") }
func (w *Workspace) temp() string { return filepath.Join(w.root, "tmp") }

func (w *Workspace) inSource(name string) string { return filepath.Join(w.root, "source", name) }

// Write adds a file of the source.
func (w *Workspace) Write(name string, data []byte, executable bool) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("path %q leads out of the source", name)
	}
	mode := os.FileMode(0o644)
	if executable && w.plugin.Spec.PreserveFileMode {
		mode = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(w.inSource(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(w.inSource(name), data, mode)
}

// WriteBrokenLink adds a symlink that cannot be followed, so that a command which reads it fails as it would in a checkout.
// The symlink's own target is not used, because it may lie outside the source.
func (w *Workspace) WriteBrokenLink(name string) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("path %q leads out of the source", name)
	}
	if err := os.MkdirAll(filepath.Dir(w.inSource(name)), 0o755); err != nil {
		return err
	}
	return os.Symlink(".missing/target", w.inSource(name))
}

// Find reports whether the plugin's command recognises a directory. One that cannot be run is an error, not a no,
// lest the directory be rendered as something else.
func (w *Workspace) Find(dir string, env []string) (bool, error) {
	output, err := w.run("find", w.plugin.Spec.Discover.Find.Command, dir, env)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return false, nil
	}
	return len(bytes.TrimSpace(output)) > 0, err
}

// Generate runs the plugin in a directory, and returns the manifests that it prints.
func (w *Workspace) Generate(dir string, env []string) ([]byte, error) {
	if prepare := w.plugin.Spec.Init; len(prepare.Command) > 0 {
		if _, err := w.run("init", prepare, dir, env); err != nil {
			return nil, err
		}
	}
	return w.run("generate", w.plugin.Spec.Generate, dir, env)
}

func (w *Workspace) run(step string, command Command, dir string, env []string) ([]byte, error) {
	base, searchPath := []string{"PATH=" + defaultPath, "HOME=" + w.home(), "TMPDIR=" + w.temp()}, defaultPath
	for _, entry := range w.plugin.Spec.Env {
		if base = append(base, entry.Name+"="+entry.Value); entry.Name == "PATH" {
			searchPath = entry.Value
		}
	}
	arguments := slices.Concat(command.Command, command.Args)
	program, err := findProgram(arguments[0], searchPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", step, err)
	}

	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	stdout, stderr := &boundedBuffer{limit: w.limits.Output, end: end}, &tail{}
	cmd := exec.CommandContext(ctx, program, arguments[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.inSource(dir), slices.Concat(base, env), stdout, stderr, pipeDelay
	go watchMemory(ctx, w.limits.Memory, end)

	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		if step == "init" {
			// It may have started a helper for generate to use.
			return nil, nil
		}
		err = errors.New("a process that it left running may still add to its output")
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		// The directory's name is random, and would make each failure look new.
		return nil, fmt.Errorf("%s: %w%s", step, err, stderr.quote(w.root))
	}
	return stdout.data, nil
}

// findProgram is exec.LookPath with the plugin's PATH in the place of this process's.
func findProgram(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %q is not in %s", name, searchPath)
}

// boundedBuffer ends the command that fills it.
type boundedBuffer struct {
	data  []byte
	limit int64
	end   context.CancelCauseFunc
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		b.end(ErrOutput)
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// tail keeps the end of a stream, where programs say why they failed.
type tail struct {
	data    []byte
	clipped bool
}

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > maxStderr {
		t.data, t.clipped = t.data[len(t.data)-maxStderr:], true
	}
	return len(p), nil
}

// quote returns the text as one printable line after a colon, with a directory left out of the paths in it.
func (t *tail) quote(dir string) string {
	text := strings.ReplaceAll(strings.ToValidUTF8(string(t.data), ""), dir+"/", "")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	switch {
	case text == "":
		return ""
	case t.clipped:
		return ": ..." + text
	}
	return ": " + text
}
