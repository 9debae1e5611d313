package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
)

const controls = "a\x1b[2J\a\b\r\x7f\u0085\u009b\u2028é"

func assertHarmless(t *testing.T, output string) {
	t.Helper()
	assert.False(t, strings.ContainsFunc(strings.ReplaceAll(output, "\n", ""), isUnsafe), "%q", output)
}

func TestTextOfOthersCannotDriveTheTerminal(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\a\b\r\x7f\u0085\u009b\u2028é\n\t\u202e`, printable(controls+"\n\t\u202e"))

	var out bytes.Buffer
	require.NoError(t, writeTable(&out, [][]string{{controls + "\n\t", "x"}}))
	newProgress(&out).show([]event{{text: controls + "\n"}})
	fmt.Fprintln(Escaping(&out), controls)
	assertHarmless(t, out.String())
	assert.Equal(t, 3, strings.Count(out.String(), "\n"))
}

func TestPrintedHooksReadBackTheSame(t *testing.T) {
	hooks := &core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{podHook(controls, 1, "sh", "a && b\n\tc\n", "yes", "010", "😀")}}
	for _, format := range []Format{FormatYAML, FormatJSON} {
		var out bytes.Buffer
		require.NoError(t, writeObject(&out, hooks, format))
		assertHarmless(t, out.String())
		read, err := ParseLifecycle(out.Bytes(), shop)
		require.NoError(t, err)
		assert.Equal(t, hooks, read)
	}
}
