// Package compress packs the renders and logs that convoy stores.
package compress

import (
	"bytes"
	"compress/gzip"
	"io"
	"sync"
)

// A gzip.Writer takes most of a megabyte.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var packed bytes.Buffer
	writer := writers.Get().(*gzip.Writer)
	defer writers.Put(writer)
	writer.Reset(&packed)
	// Writing to a buffer cannot fail.
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

// Gunzip undoes Gzip, and checks the checksum.
func Gunzip(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}
