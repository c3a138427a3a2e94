package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"

	"github.com/vbatts/tar-split/archive/tar"
)

// The module only parses, so the files are written here.
func unpack(input *os.File, store string) error {
	stream, err := gzip.NewReader(input)
	if err != nil {
		return err
	}
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil && header.FileInfo().Mode().IsRegular() {
			err = write(store, filepath.Clean("/"+header.Name), false, entries)
		}
		if err != nil {
			return err
		}
	}
}
