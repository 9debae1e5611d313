package credential

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"k8s.io/klog/v2"
)

const (
	runTimeout = 20 * time.Second
	// maxRunning limits the processes of one plugin. After a restart, every Cluster and source needs credentials at the same time,
	// and the command of a cloud provider can use a lot of memory.
	maxRunning = 4
	maxOutput  = 1 << 20
	// pipeDelay is how long to wait for a background process that keeps the command's output open.
	pipeDelay = time.Second
)

// run runs the plugin's command, and returns its standard output even if the command fails. The command inherits the environment
// of this process, because that is how the cloud providers give a Pod its identity.
func (p *Plugin) run(ctx context.Context, input string, args, env []string) ([]byte, error) {
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return nil, p.errorf("is busy with other requests; convoy will try again")
	}
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	var stdout, stderr limitedBuffer
	cmd := exec.CommandContext(ctx, p.Command, slices.Concat(p.Args, args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.Env = strings.NewReader(input), &stdout, &stderr, pipeDelay, os.Environ()
	for _, variable := range p.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	cmd.Env = append(cmd.Env, env...)
	cancelWithChildren(cmd)

	err := cmd.Run()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.truncated:
		return nil, p.errorf("printed more than %d MiB; ask an administrator to check its command", maxOutput>>20)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, nil
	case ctx.Err() != nil:
		err = p.errorf("did not finish in time; ask an administrator to check that it can reach its issuer")
	case hasExited:
		err = p.errorf("failed (%s); an administrator can see its standard error by running the controllers with --v=2", exit)
	default:
		return nil, p.errorf("could not be started: %w; ask an administrator to install its command", err)
	}
	// A command may print a credential, so its standard error is logged only on request.
	klog.V(2).InfoS("A credential plugin failed", "plugin", p.Name, "stderr", string(stderr.data))
	return stdout.data, err
}

func (p *Plugin) errorf(format string, args ...any) error {
	return fmt.Errorf("credential plugin %q %w", p.Name, fmt.Errorf(format, args...))
}

// limitedBuffer keeps the first maxOutput bytes that are written to it.
type limitedBuffer struct {
	data      []byte
	truncated bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	kept := min(len(data), maxOutput-len(b.data))
	b.data, b.truncated = append(b.data, data[:kept]...), b.truncated || kept < len(data)
	return len(data), nil
}
