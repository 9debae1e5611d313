package git

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/storage/memory"
	"github.com/stretchr/testify/require"

	"github.com/convoy-release/convoy/pkg/internal/content/fetch/fetchtest"
	"github.com/convoy-release/convoy/pkg/internal/content/fetch/upstream"
)

// entry returns the entry of a tree object for a blob.
func entry(mode, name, content string) string {
	hash := plumbing.ComputeHash(plumbing.BlobObject, []byte(content))
	return mode + " " + name + "\x00" + string(hash[:])
}

// packOf returns a pack that contains one commit, the given tree object without any validation, and the blobs "a" and "b".
func packOf(t testing.TB, tree string) []byte {
	storage := memory.NewStorage()
	var hashes []plumbing.Hash
	add := func(kind plumbing.ObjectType, content string) plumbing.Hash {
		object := &plumbing.MemoryObject{}
		object.SetType(kind)
		_, err := object.Write([]byte(content))
		require.NoError(t, err)
		hash, err := storage.SetEncodedObject(object)
		require.NoError(t, err)
		hashes = append(hashes, hash)
		return hash
	}
	add(plumbing.BlobObject, "a")
	add(plumbing.BlobObject, "b")
	add(plumbing.CommitObject, fmt.Sprintf("tree %s\nauthor a <a> 0 +0000\ncommitter a <a> 0 +0000\n\nChange\n", add(plumbing.TreeObject, tree)))
	var packed bytes.Buffer
	_, err := packfile.NewEncoder(&packed, storage, false).Encode(hashes, 0)
	require.NoError(t, err)
	return packed.Bytes()
}

func checkPack(t *testing.T, dir string, data []byte) {
	received, err := receivePack(bytes.NewReader(data), dir, fetchtest.FuzzLimit)
	if err != nil {
		return
	}
	if received.selectCommit("") != nil {
		received.Close()
		return
	}
	fetchtest.CheckContent(t, received)
}

var fileAndLink = entry("100644", "a", "b") + entry("120000", "link", "a")

func FuzzPack(f *testing.F) {
	seed, dir := packOf(f, fileAndLink), f.TempDir()
	f.Add(seed[:len(seed)-sha1.Size])
	f.Add([]byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Without the right checksum, hardly any input would get past the parser.
		checksum := sha1.Sum(data)
		checkPack(t, dir, append(bytes.Clone(data), checksum[:]...))
	})
}

func FuzzTree(f *testing.F) {
	dir := f.TempDir()
	f.Add(fileAndLink)
	f.Add(entry("120000", "a", "a") + entry("160000", "module", "b"))
	f.Add(entry("100755", "..", "a"))
	f.Fuzz(func(t *testing.T, tree string) { checkPack(t, dir, packOf(t, tree)) })
}

func FuzzRefs(f *testing.F) {
	advertised := packp.NewAdvRefs()
	for _, name := range []string{"refs/heads/main", "refs/tags/v1.0.0", "refs/tags/1.0.0"} {
		advertised.References[name] = plumbing.ComputeHash(plumbing.CommitObject, []byte(name))
	}
	var seed bytes.Buffer
	require.NoError(f, advertised.Encode(&seed))
	for _, revision := range []string{"", "main", "1.x", "ABCDEF0"} {
		f.Add(seed.Bytes(), revision)
	}
	f.Fuzz(func(t *testing.T, data []byte, revision string) {
		session := &sshSession{output: bytes.NewReader(data)}
		advertised, err := session.readAdvertisement()
		if err != nil {
			return
		}
		selector := upstream.Selector{Ref: upstream.Ref{Revision: revision}}
		if version, err := newRefs(advertised).Resolve(selector); err == nil {
			require.Regexp(t, `^[0-9a-f]{7,40}$`, version.Revision)
			again, _ := newRefs(advertised).Resolve(selector)
			require.Equal(t, version, again, "the commit must not depend on map iteration order")
		}
	})
}
