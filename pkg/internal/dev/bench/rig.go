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

// rig is a fresh sandbox with the charts in Git, in which Jobs end as soon as they may start.
type rig struct {
	*harness.Sandbox
	*options
	jobs *jobWatcher
	// fail ends the measurement.
	fail context.CancelCauseFunc
}

// onRig takes one measurement on a rig of its own.
func onRig(ctx context.Context, o *options, tool string, measure func(context.Context, *rig) error) error {
	log.Printf("Starting a sandbox for %s", tool)
	dir, err := os.MkdirTemp(o.dir, "convoy-bench-")
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	r := &rig{Sandbox: &harness.Sandbox{Dir: dir}, options: o}
	if err := r.run(ctx, tool, measure); err != nil {
		return fmt.Errorf("%s: %w (the sandbox is in %s)", tool, err, dir)
	}
	if o.dir != "" {
		return nil
	}
	return os.RemoveAll(dir)
}

func (r *rig) run(ctx context.Context, tool string, measure func(context.Context, *rig) error) error {
	args, err := r.auditArgs()
	if err != nil {
		return err
	}
	args = append(args, "--node=none", "--fsync", "--arg=kube-controller-manager=--controllers=*,-job")
	if tool != convoyTool {
		args = append(args, "--without-convoy")
	}
	for _, arg := range r.sandboxArgs {
		args = append(args, "--arg="+arg)
	}
	if err := r.Start(args...); err != nil {
		return err
	}
	defer r.Stop()
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)

	if err := errors.Join(r.commitCharts(), r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})); err != nil {
		return err
	}
	if r.jobs, err = watchJobs(ctx, r.Config, r.fail); err != nil {
		return err
	}
	err = measure(ctx, r)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, r.checkNoRestart())
}

// checkout returns a path in the Git repository's work tree.
func (r *rig) checkout(path ...string) string {
	return filepath.Join(r.Dir, "git", repository, filepath.Join(path...))
}

func (r *rig) commitCharts() error {
	if err := os.CopyFS(r.checkout(), charts); err != nil {
		return err
	}
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "--all"}, {"commit", "--message=Add the charts"}} {
		git := exec.Command("git", append([]string{"-c", "user.name=bench", "-c", "user.email=bench@example.com"}, args...)...)
		git.Dir, git.Env = r.checkout(), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, output)
		}
	}
	return nil
}
