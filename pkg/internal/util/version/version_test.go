package version

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The linker silently ignores a -X flag whose variable does not exist, so a wrong import path would not fail the build.
func TestBuildScriptsSetTheVersionVariable(t *testing.T) {
	type local struct{}
	_, path, _ := strings.Cut(reflect.TypeFor[local]().PkgPath(), "/pkg/")
	for _, file := range []string{"hack/lib.sh", "artifacts/Dockerfile"} {
		content, err := os.ReadFile("../../../../" + file)
		require.NoError(t, err)
		assert.Contains(t, string(content), "/pkg/"+path+".version=", file)
	}
}
