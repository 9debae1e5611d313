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
	// maxStderr is the number of bytes from the end of a command's standard error that are included in an error.
	maxStderr = 600
	// pipeDelay is how long a command's output pipes may stay open after the command has exited.
	pipeDelay = 2 * time.Second
)

// These errors mean that a command was killed because it exceeded its Limits.
var (
	ErrOutput = errors.New("too much output")
	ErrMemory = errors.New("too much memory")
)

// Limits are the maximum output and the maximum memory of a command, in bytes.
type Limits struct {
	Output, Memory int64
}

// Workspace is a copy of a source in which one plugin runs. The commands join the process group of the calling process, so that
// process must have a group of its own: memory is measured for the whole group, and the whole group is killed at the time limit.
type Workspace struct {
	plugin *Plugin
	limits Limits
	root   string
}

// NewWorkspace creates an empty workspace in the scratch directory. The caller must remove the scratch directory.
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
		return fmt.Errorf("path %q is outside the source", name)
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

// WriteBrokenLink adds a symlink that cannot be followed, so that a command that reads it fails as it would in a Git checkout.
// The symlink's original target is not used, because the target may be outside the source.
func (w *Workspace) WriteBrokenLink(name string) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("path %q is outside the source", name)
	}
	if err := os.MkdirAll(filepath.Dir(w.inSource(name)), 0o755); err != nil {
		return err
	}
	return os.Symlink(".missing/target", w.inSource(name))
}

// Find reports whether the plugin's discovery command matches a directory. If the command cannot be run, Find returns an error
// and not just false. Otherwise the directory would be rendered as a different type of content.
func (w *Workspace) Find(dir string, env []string) (bool, error) {
	output, err := w.run("find", w.plugin.Spec.Discover.Find.Command, dir, env)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return false, nil
	}
	return len(bytes.TrimSpace(output)) > 0, err
}

// Generate runs the plugin in a directory, and returns the manifests that it prints.
func (w *Workspace) Generate(dir string, env []string) ([]byte, error) {
	if initCommand := w.plugin.Spec.Init; len(initCommand.Command) > 0 {
		if _, err := w.run("init", initCommand, dir, env); err != nil {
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

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	stdout, stderr := &boundedBuffer{limit: w.limits.Output, cancel: cancel}, &tailBuffer{}
	cmd := exec.CommandContext(ctx, program, arguments[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w.inSource(dir), slices.Concat(base, env), stdout, stderr, pipeDelay
	go watchMemory(ctx, w.limits.Memory, cancel)

	err = cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		if step == "init" {
			// init may have started a background process for generate to use.
			return nil, nil
		}
		err = errors.New("the command left a background process that keeps its output open, so the output may be incomplete")
	}
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		// Remove the workspace directory from the message. Its name is random, so every retry would look like a new failure.
		return nil, fmt.Errorf("%s: %w%s", step, err, stderr.errorSuffix(w.root))
	}
	return stdout.data, nil
}

// findProgram is like exec.LookPath, but searches the plugin's PATH instead of the PATH of this process.
func findProgram(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", fmt.Errorf("the program %q was not found in the plugin's PATH (%s)", name, searchPath)
}

// boundedBuffer collects a command's output, and cancels the command when the output exceeds the limit.
type boundedBuffer struct {
	data   []byte
	limit  int64
	cancel context.CancelCauseFunc
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		b.cancel(ErrOutput)
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// tailBuffer keeps the end of a stream, because that is where programs usually say why they failed.
type tailBuffer struct {
	data      []byte
	truncated bool
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > maxStderr {
		t.data, t.truncated = t.data[len(t.data)-maxStderr:], true
	}
	return len(p), nil
}

// errorSuffix returns the buffer as a single printable line that starts with a colon, or "" if there is no text. It removes dir
// from the paths in the text.
func (t *tailBuffer) errorSuffix(dir string) string {
	text := strings.ReplaceAll(strings.ToValidUTF8(string(t.data), ""), dir+"/", "")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	switch {
	case text == "":
		return ""
	case t.truncated:
		return ": ..." + text
	}
	return ": " + text
}
