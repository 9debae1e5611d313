//go:build !unix

package kubectlconvoy

import (
	"errors"

	"github.com/spf13/cobra"
)

// The renderer needs process groups, and files that stay readable after they have been unlinked.
var errCannotRender = errors.New(`render needs Linux or macOS; run it in WSL, or use "kubectl convoy release diff --local"`)

func serveRenders() error { return errCannotRender }

func (*renderOptions) run(*cobra.Command) (bool, error) { return false, errCannotRender }
