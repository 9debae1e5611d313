package panics

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCatch(t *testing.T) {
	require.NoError(t, Catch(func() error { return nil }))
	assert.Equal(t, io.EOF, Catch(func() error { return io.EOF }))
	assert.Equal(t, ErrInternal, Catch(func() error { panic("secret") }))
}

func TestDescribeIncludesOnlyRuntimeErrors(t *testing.T) {
	assert.Equal(t, "a value of type string", describe("secret"))
	defer func() { assert.Contains(t, describe(recover()), "nil map") }()
	var nilMap map[string]bool
	nilMap["a"] = true //nolint:staticcheck // The test needs this panic.
}
