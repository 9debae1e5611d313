package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"

	"github.com/convoy-release/convoy/pkg/internal/dev/sandbox/process"
)

// stateDir is the absolute path of a sandbox's directory.
type stateDir string

func (d stateDir) path(elem ...string) string {
	return filepath.Join(string(d), filepath.Join(elem...))
}

func (d stateDir) env() string                   { return d.path("env") }
func (d stateDir) adminKubeconfig() string       { return d.path("kubeconfig") }
func (d stateDir) kubeconfig(name string) string { return d.pki(name + ".kubeconfig") }
func (d stateDir) pki(name string) string        { return d.path("pki", name) }
func (d stateDir) log(name string) string        { return d.path("logs", name+".log") }

// lock locks the directory until the result is closed. It also removes the env file and the PID files of an earlier run, and
// creates the subdirectories.
func (d stateDir) lock() (io.Closer, error) {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return nil, err
	}
	lockFile, err := fileutil.TryLockFile(d.path("lock"), os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fileutil.ErrLocked) {
		return nil, fmt.Errorf("another sandbox is running in %s; stop it, or choose a different --dir", d)
	}
	if err != nil {
		return nil, err
	}

	errs := []error{os.RemoveAll(d.env()), os.MkdirAll(d.path("git"), 0o755)}
	for _, program := range allPrograms {
		errs = append(errs, os.RemoveAll(d.path("pids", program)))
	}
	for _, name := range []string{"logs", "pids", "pki"} {
		errs = append(errs, os.MkdirAll(d.path(name), 0o700))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, lockFile.Close())
	}
	return lockFile, nil
}

// writeEnv writes the env file. Scripts and tests wait for this file, because it signals that the sandbox is ready.
func (d stateDir) writeEnv(binDir, gitURL, webhookURL string) error {
	env := fmt.Sprintf("export KUBECONFIG=%s\nexport PATH=%s:\"$PATH\"\nexport GIT_URL=%s\n",
		shellQuote(d.adminKubeconfig()), shellQuote(binDir), shellQuote(gitURL))
	if webhookURL != "" {
		env += "export WEBHOOK_URL=" + shellQuote(webhookURL) + "\n"
	}
	return process.WriteFile(d.env(), env)
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
