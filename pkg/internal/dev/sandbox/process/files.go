package process

import (
	"os"
	"path/filepath"
)

// OpenLog opens a log file for appending, so that the output of the previous process is kept after a restart.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// WriteFile replaces a file atomically, so that other processes never read a partly written file.
func WriteFile(path, content string) error {
	next := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	if err := os.WriteFile(next, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(next, path)
}
