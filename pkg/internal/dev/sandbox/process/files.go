package process

import (
	"os"
	"path/filepath"
)

// OpenLog opens a log for appending, so that a restart keeps what the last process said.
func OpenLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// WriteFile replaces a file in one step, for readers in other processes who must never see a part of it.
func WriteFile(path, content string) error {
	next := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	if err := os.WriteFile(next, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(next, path)
}
