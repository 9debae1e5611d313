// Package compress compresses the renders and logs that convoy stores.
package compress

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// Writers are reused, because each gzip.Writer allocates almost a megabyte.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var compressed bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&compressed)
	// Writing to a buffer cannot fail.
	_, _ = writer.Write(data)
	_ = writer.Close()
	return compressed.Bytes()
}

// Gunzip decompresses data, and verifies its checksum.
func Gunzip(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
