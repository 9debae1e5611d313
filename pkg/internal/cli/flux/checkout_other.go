//go:build !unix

package flux

import "io/fs"

// expandCheckout fails, because the render engine uses Unix system calls.
func (i *importer) expandCheckout(o *object, _ *kustomizationSpec, _ fs.FS, _ string) {
	i.fail(o, "spec.path", "--source works only on Linux and macOS; import from the cluster instead")
}
