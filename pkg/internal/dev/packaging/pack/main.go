// Command pack creates a container image or release archives from the files that hack/build-image.sh and hack/build-dist.sh
// build.
package main

import (
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/convoy-release/convoy/pkg/internal/dev/packaging"
)

const usage = `usage: pack image FILE NAME:TAG ARCHITECTURE CA-BUNDLE PROGRAM-DIR
       pack archives OUTPUT-DIR DIR...`

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 6 && args[0] == "image":
		err = packImage(args[1], packaging.Image{Name: args[2], Architecture: args[3]}, args[4], args[5])
	case len(args) > 2 && args[0] == "archives":
		err = packArchives(args[1], args[2:])
	default:
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

// packImage writes an image with the same content as artifacts/Dockerfile.
func packImage(file string, image packaging.Image, caBundle, programDir string) error {
	if !strings.Contains(filepath.Base(image.Name), ":") {
		return fmt.Errorf("the image name %q has no tag; use the form NAME:TAG", image.Name)
	}
	authorities, err := os.ReadFile(caBundle)
	if err != nil {
		return fmt.Errorf("%w; set CA_BUNDLE to a file with the CA certificates that the image should trust", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(authorities) {
		return fmt.Errorf("%s contains no PEM certificate", caBundle)
	}
	programs, err := packaging.ReadTree(programDir, "bin")
	if err != nil {
		return err
	}
	image.User, image.Env = "65532:65532", []string{"PATH=/bin"}
	archive, err := packaging.ImageArchive(append([]packaging.Entry{
		packaging.Directory("tmp", 0o1777),
		packaging.Directory("etc", 0o755),
		packaging.Directory("etc/ssl", 0o755),
		packaging.Directory("etc/ssl/certs", 0o755),
		packaging.File("etc/ssl/certs/ca-certificates.crt", 0o644, authorities),
		packaging.Directory("bin", 0o755),
	}, programs...), image)
	if err != nil {
		return err
	}
	return os.WriteFile(file, archive, 0o644)
}

// packArchives writes one archive for each directory, named after the directory, and a SHA256SUMS file in the format of
// sha256sum.
func packArchives(outputDir string, dirs []string) error {
	var checksums []byte
	for _, dir := range dirs {
		name := filepath.Base(dir)
		files, err := packaging.ReadTree(dir, name)
		if err != nil {
			return err
		}
		pack, extension := packaging.TarGzip, ".tar.gz"
		if strings.Contains(name, "_windows_") {
			pack, extension = packaging.Zip, ".zip"
		}
		archive, err := pack(files)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(outputDir, name+extension), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name+extension)
	}
	return os.WriteFile(filepath.Join(outputDir, "SHA256SUMS"), checksums, 0o644)
}
