package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABrokenConnectionIsTemporary(t *testing.T) {
	for err, want := range map[error]bool{
		&url.Error{Op: "Get", Err: syscall.ECONNREFUSED}:       true,
		&net.OpError{Op: "read", Err: syscall.ECONNRESET}:      true,
		fmt.Errorf("reading the log: %w", io.ErrUnexpectedEOF): true,
		errors.New("the hook has no logs"):                     false,
	} {
		assert.Equal(t, want, problemOf(err).IsTemporary, "%v", err)
	}
}
