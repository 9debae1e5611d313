package harness

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Helm runs bin/helm in the App's namespace. If the command fails, the error includes its standard error.
func (a *App) Helm(args ...string) (string, error) {
	command := exec.CommandContext(a.T.Context(), Root("bin", "helm"), append(args, "--namespace="+a.Namespace)...)
	command.Env = []string{"KUBECONFIG=" + a.Kubeconfig, "HOME=" + filepath.Join(a.Dir, "helm")}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}
