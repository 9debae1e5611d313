package terminal

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/clitest"
	"github.com/convoy-release/convoy/pkg/internal/cli/inputfile"
)

const controls = "a\x1b[2J\a\b\r\x7f\u0085\u009b\u2028é"

func assertNoUnsafeCharacters(t *testing.T, output string) {
	t.Helper()
	assert.False(t, strings.ContainsFunc(strings.ReplaceAll(output, "\n", ""), IsUnsafe), "%q", output)
}

func TestUntrustedTextCannotControlTheTerminal(t *testing.T) {
	assert.Equal(t, `a\x1b[2J\a\b\r\x7f\u0085\u009b\u2028é\n\t\u202e`, Printable(controls+"\n\t\u202e"))

	var out bytes.Buffer
	require.NoError(t, WriteTable(&out, [][]string{{controls + "\n\t", "x"}}))
	fmt.Fprintln(NewEscapingWriter(&out), controls)
	assertNoUnsafeCharacters(t, out.String())
	assert.Equal(t, 2, strings.Count(out.String(), "\n"))
}

func TestPrintedHooksParseToTheSameValue(t *testing.T) {
	hooks := &core.ReleaseLifecycle{PreSync: []core.LifecycleHookSpec{clitest.PodHook(controls, 1, "sh", "a && b\n\tc\n", "yes", "010", "😀")}}
	for _, format := range []Format{FormatYAML, FormatJSON} {
		var out bytes.Buffer
		require.NoError(t, WriteObject(&out, hooks, format))
		assertNoUnsafeCharacters(t, out.String())
		read, err := inputfile.ParseLifecycle(out.Bytes(), types.NamespacedName{})
		require.NoError(t, err)
		assert.Equal(t, hooks, read)
	}
}
