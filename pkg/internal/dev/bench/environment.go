package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/convoy-release/convoy/pkg/internal/dev/e2e/harness"
)

const (
	namespace  = "bench"
	repository = "charts"
)

//go:embed charts
var charts embed.FS

// environment is a new sandbox in which the charts are committed to Git, and Jobs complete as soon as they are not suspended.
type environment struct {
	*harness.Sandbox
	*options
	jobs *jobWatcher
	// fail stops the measurement with an error.
	fail context.CancelCauseFunc
}

// withEnvironment runs one measurement in a new environment.
func withEnvironment(ctx context.Context, o *options, tool string, measure func(context.Context, *environment) error) error {
	log.Printf("Starting a sandbox for %s", tool)
	dir, err := os.MkdirTemp(o.dir, "convoy-bench-")
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	e := &environment{Sandbox: &harness.Sandbox{Dir: dir}, options: o}
	if err := e.run(ctx, tool, measure); err != nil {
		return fmt.Errorf("%s: %w (the sandbox is in %s)", tool, err, dir)
	}
	if o.dir != "" {
		return nil
	}
	return os.RemoveAll(dir)
}

func (e *environment) run(ctx context.Context, tool string, measure func(context.Context, *environment) error) error {
	args, err := e.auditArgs()
	if err != nil {
		return err
	}
	if args = append(args, "--fsync"); e.simulatesNode {
		args = append(args, "--node=simulated")
	} else {
		args = append(args, "--node=none", "--arg=kube-controller-manager=--controllers=*,-job")
	}
	if tool != convoyTool {
		args = append(args, "--without-convoy")
	}
	for _, arg := range e.sandboxArgs {
		args = append(args, "--arg="+arg)
	}
	if err := e.Start(append(args, e.sandboxFlags...)...); err != nil {
		return err
	}
	defer e.Stop()
	ctx, e.fail = context.WithCancelCause(ctx)
	defer e.fail(nil)

	if err := errors.Join(e.commitCharts(), e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})); err != nil {
		return err
	}
	if !e.simulatesNode {
		if e.jobs, err = watchJobs(ctx, e.Config, e.fail); err != nil {
			return err
		}
	}
	err = measure(ctx, e)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, e.checkNoRestart())
}

// workTreePath returns a path in the work tree of the Git repository.
func (e *environment) workTreePath(path ...string) string {
	return filepath.Join(e.Dir, "git", repository, filepath.Join(path...))
}

func (e *environment) commitCharts() error {
	if err := os.CopyFS(e.workTreePath(), charts); err != nil {
		return err
	}
	if e.headless {
		template, err := charts.ReadFile(appTemplate)
		if err = errors.Join(err, e.writeFile(appTemplate, withHeadlessService(string(template)))); err != nil {
			return err
		}
	}
	return e.commit("Add the charts")
}

func withHeadlessService(template string) string {
	return strings.Replace(template, "\n  ports:\n", "\n  clusterIP: None\n  ports:\n", 1)
}

// commit commits everything in the work tree.
func (e *environment) commit(message string) error {
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "--all", "--force"}, {"commit", "--message=" + message}} {
		git := exec.Command("git", append([]string{"-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...)
		git.Dir, git.Env = e.workTreePath(), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, output)
		}
	}
	return nil
}

// writeFile writes a file in the work tree.
func (e *environment) writeFile(name, content string) error {
	path := e.workTreePath(name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
}
