package kubectlconvoy

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	core "github.com/convoy-release/convoy/pkg/apis/core/v1alpha1"
	"github.com/convoy-release/convoy/pkg/internal/cli/checkout"
	"github.com/convoy-release/convoy/pkg/internal/release/protocol"
)

// versionFlags are the flags with which "release diff" selects another version of a source.
type versionFlags struct {
	cmd                     *cobra.Command
	source, revision, local string
	include                 []string
}

func addVersionFlags(cmd *cobra.Command) *versionFlags {
	v := &versionFlags{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&v.revision, "revision", "", "Compare this Git branch, tag, ref or commit, or this version of a chart or an artifact.")
	flags.StringVar(&v.local, "local", "", "Compare the files in this directory, which takes the place of the source's root.")
	flags.StringArrayVar(&v.include, "include", nil, "Upload only this path of the --local directory. Can be repeated.")
	flags.StringVar(&v.source, "source", "", "The name of the source that --revision or --local replaces. The default is the Release's spec.source.")
	utilruntime.Must(cmd.MarkFlagDirname("local"))
	return v
}

// spec returns nil if the flags select no other version. It checks their combination itself, because cobra's flag groups would
// fail with exit status 1, which means that there are differences.
func (v *versionFlags) spec() (*core.DiffRequestSpec, error) {
	switch err := errors.Join(checkNotEmpty(v.cmd, "revision"), checkNotEmpty(v.cmd, "local"), checkNotEmpty(v.cmd, "source")); {
	case err != nil:
		return nil, err
	case v.revision != "" && v.local != "":
		return nil, errors.New("--revision and --local cannot be used together")
	case len(v.include) > 0 && v.local == "":
		return nil, errors.New("--include requires --local")
	case v.revision != "":
		return &core.DiffRequestSpec{Source: v.source, Revision: v.revision}, nil
	case v.local == "" && v.source != "":
		return nil, errors.New("--source requires --revision or --local")
	case v.local == "":
		return nil, nil
	}
	spec := &core.DiffRequestSpec{Source: v.source}
	for _, name := range v.include {
		spec.Include = append(spec.Include, filepath.ToSlash(filepath.Clean(name)))
	}
	var err error
	spec.Files, err = checkout.Pack(v.cmd.Context(), v.local, spec.Include, protocol.MaxDiffFiles)
	if errors.Is(err, checkout.ErrTooLarge) {
		return nil, fmt.Errorf("the files in %s exceed the limit of %d MiB after compression; "+
			"select the paths that the Release reads with --include, or push the files and use --revision", v.local, protocol.MaxDiffFiles>>20)
	} else if err != nil {
		return nil, fmt.Errorf("--local: %w", err)
	}
	return spec, nil
}
